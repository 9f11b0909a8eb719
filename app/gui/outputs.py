"""Exports, figures, the report and the comparison, as the window starts them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.jobs import Steps
from homolog.core.analysis.matching.result import Match
from homolog.core.errors import Question
from homolog.core.io.atomic import write_file
from homolog.core.project.file import saved
from homolog.core.report.match_export import FORMATS, USUAL, export
from homolog.widgets.dialogs import TickDialog, ask
from homolog.widgets.views.comparison import Comparison

if TYPE_CHECKING:
    from homolog.app.gui.window import MainWindow


def exporting(parent: QWidget, write: Callable[..., list[Path]], say: Callable[[str], None]) -> Steps:
    """`write` is tried as it is, and with `overwrite` only if the user agrees."""
    say("Exporting…")
    try:
        paths = yield write
    except Question as question:
        say("")
        if not ask(parent, f"{question.subject}: {question.cause}.", "Replace"):
            return
        paths = yield partial(write, overwrite=True)
    say(f"Wrote {len(paths)} files to {paths[0].parent.name}")


class Outputs:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._state = window.state
        self._kept: Match | None = None

    def _result(self) -> Match | None:
        stale = "The result is out of date: it does not reflect the latest inputs and settings."
        if self._state.project.out_of_date and not ask(self._window, stale, "Use it anyway"):
            return None
        return self._state.result

    def export(self) -> None:
        if result := self._result():
            dialog = TickDialog(
                "Export", "What to write. You choose the folder next.", FORMATS, (*USUAL, "png"), self._window
            )
            if dialog.exec():
                formats = dialog.ticked
                for folder in self._window.places.choose_folder("Export to"):
                    write = partial(export, result, folder, formats)
                    self._window.jobs.start(exporting(self._window, write, self._window.say))

    def _write(self, name: str, write: Callable[[Match, Path], None]) -> None:
        def steps(result: Match, path: Path) -> Steps:
            self._window.say(f"Writing {path.name}…")
            yield partial(write, result, path)
            self._window.say(f"Wrote {path.name}")

        if (result := self._result()) and (path := self._window.places.choose_target("Save as", name)):
            self._window.jobs.start(steps(result, path))

    def figure(self) -> None:
        """The views as they are turned and coloured now, at print resolution."""
        colours = self._state.colouring
        camera = self._window.viewer.views.camera

        def write(result: Match, path: Path) -> None:
            from homolog.core.viz.figure import png, views_figure

            write_file(path, png(views_figure(result, colours, {"": camera})))

        self._write("figure.png", write)

    def animation(self) -> None:
        camera = self._window.viewer.views.camera

        def write(result: Match, path: Path) -> None:
            from homolog.core.viz.figure import animation

            write_file(path, animation(result, camera))

        self._write("samples.gif", write)

    def report(self) -> None:
        def write(result: Match, path: Path) -> None:
            from homolog.app.gui.pdf import write_report

            write_report(result, path)

        self._write("report.pdf", write)

    def keep_run(self) -> None:
        self._kept = self._state.result
        self._window.say("This run is kept. Change something, run again, and compare.")

    def compare(self) -> None:
        """With the kept run, or else with a saved project's."""

        def steps(result: Match) -> Steps:
            other = self._kept
            title = "Kept run"
            if other is None:
                if not (
                    paths := self._window.places.choose_files("Compare with a saved project", "*.homolog", one=True)
                ):
                    return
                other = yield partial(saved, paths[0], Match)
                title = f"Saved run {paths[0].stem}"
            Comparison({title: other, "This run": result}, self._window).show()

        if result := self._state.result:
            self._window.jobs.start(steps(result))
