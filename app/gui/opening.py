"""Bringing files into the window, with a question wherever one is ambiguous."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from homolog.app.gui.jobs import Steps
from homolog.core.analysis.matching import run, scores
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.anatomy.visit import Visit
from homolog.core.errors import Cancelled, InputError, Question
from homolog.core.io import load
from homolog.core.io.folders import declared_scheme, folder_files
from homolog.core.io.load import with_scan
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for
from homolog.core.io.sample import sample
from homolog.core.io.tables import with_landmarks
from homolog.core.progress import Progress
from homolog.widgets.dialogs import TickDialog, ask, tell
from homolog.widgets.structure_dialog import StructureDialog

if TYPE_CHECKING:
    from homolog.app.gui.window import MainWindow

Loading = Generator[Callable[[], Any], Any, list[Shape | Table]]


def load_3d() -> None:
    """The slow import that the first shape needs, done where the window does not feel it."""
    import_module("homolog.widgets.views.surface_views")


class Opening:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._state = window.state

    def browse(self) -> None:
        self.open(self._window.places.choose_files("Add volumes, meshes or tables"))

    def browse_folder(self) -> None:
        self.open(self._window.places.choose_folder("Add from a FreeSurfer, BIDS or DICOM folder"))

    def open(self, paths: Sequence[Path], options: Sequence[dict[str, Any]] = ()) -> None:
        """`options` are those of `load`, for each path."""
        if len(paths) == 1 and paths[0].suffix.lower() == ".homolog":
            self._window.document.open(paths[0])
        elif paths:
            self._window.jobs.start(self._add(paths, options))

    def open_sample(self, structure: str = "hippocampus") -> None:
        def steps() -> Steps:
            shapes = yield lambda: sample(structure)
            yield load_3d
            self._state.edit("add the sample", self._state.project.adding(shapes))
            self._window.run()

        if self._window.document.new():
            self._window.jobs.start(steps())

    def _add(self, paths: Sequence[Path], options: Sequence[dict[str, Any]]) -> Steps:
        if views := (yield from self._load(paths, options)):
            yield load_3d
            self._state.edit("add inputs", self._state.project.adding(views))

    def _load(self, paths: Sequence[Path], options: Sequence[dict[str, Any]] = ()) -> Loading:
        """One bad file is named, and the rest load."""
        waiting = list(zip(paths, options or [{}] * len(paths), strict=True))
        problems = []
        views: list[Shape | Table] = []
        shared: dict[str, Any] = {}
        while waiting:
            path, own = waiting.pop(0)
            self._window.say(f"Reading {path.name}…")
            try:
                if path.is_dir():
                    waiting[:0] = [(file, own) for file in self._pick_files(path, (yield partial(folder_files, path)))]
                    continue
                if reader_for(path).kind == "volume":
                    views.append((yield from self._structure(path, shared | own, shared, bool(waiting))))
                else:
                    views.append((yield from self._with_image(partial(load.load, path, **own), path, own.get("image"))))
            except InputError as error:
                problems.append(str(error))
            except Cancelled:
                continue
        self._window.say("")
        if problems:
            tell(self._window, "\n\n".join(problems[:8]) + f"\n\nAnd {len(problems) - 8} more." * (len(problems) > 8))
        return views

    def _pick_files(self, folder: Path, files: list[Path]) -> list[Path]:
        names = {file: str(file.relative_to(folder)) for file in files}
        dialog = TickDialog(folder.name, "Tick the segmentations and surfaces to open.", names, files[:1], self._window)
        return dialog.ticked if dialog.exec() else []

    def _structure(
        self, path: Path, options: dict[str, Any], shared: dict[str, Any], more: bool
    ) -> Generator[Any, Any, Shape]:
        def read(image: Path | None) -> Visit:
            return load.read_visit(
                path, ReadOptions(scheme=options.get("scheme"), side=options.get("side"), image=image)
            )

        visit = yield from self._with_image(read, path, options.get("image"))
        scheme = options.get("scheme") or declared_scheme(path)
        try:
            chosen = visit.choose(options.get("label"), options.get("layer"))
        except InputError as error:
            # Labels taken over from another volume may be absent here. Then it is for the user to choose again.
            if not isinstance(error, Question) and options.get("label") is not shared.get("label"):
                raise
            dialog = StructureDialog(visit, scheme, more, self._window)
            if not dialog.exec():
                raise Cancelled from None
            chosen = dialog.chosen
            shared["scheme"] = dialog.scheme.value
            if dialog.for_all.isChecked():
                layers = {structure.layer for structure in chosen}
                layer = chosen[0].layer if len(layers) == 1 else None
                shared.update(label=[structure.label for structure in chosen], layer=layer)
        return (yield partial(visit.shape_of, chosen))

    def _with_image(self, read: Callable[..., Any], path: Path, image: Path | None) -> Generator[Any, Any, Any]:
        """Asks for the scan of a file that has no place without it."""
        try:
            return (yield partial(read, image=image))
        except Question as question:
            if question.option != "image":
                raise
            asked = ask(self._window, f"{path.name}: {question.cause}.", "Choose the scan…")
            if not (scans := asked and self._window.places.choose_files("The scan that it was made on", one=True)):
                raise Cancelled from None
            return (yield partial(read, image=scans[0]))

    def attach(self, what: str) -> None:
        """A scan, landmarks or per-vertex values, for the chosen shape."""
        reader = {"scan": with_scan, "landmarks": with_landmarks, "values": load.with_values}[what]
        if not isinstance(shape := self._state.project.views[self._window.inputs.chosen], Shape):
            return

        def steps(path: Path) -> Steps:
            attached = yield partial(reader, shape, path)
            if shape in (views := self._state.project.views):
                self._state.edit(f"add {what}", self._state.project.replacing(views.index(shape), attached))

        for path in self._window.places.choose_files(f"The {what} of {shape.name}", one=True):
            self._window.jobs.start(steps(path))

    def estimate_repeatability(self) -> None:
        def steps(paths: list[Path]) -> Steps:
            scans = yield from self._load(paths)
            if len(scans) == len(paths):
                found = yield partial(run.rescan_repeatability, scans, Progress(stop=self._window.closing))
                project = self._state.project
                self._state.set_project(project.with_settings(replace(project.settings, repeatability=found)))
                self._window.say(f"Repeatability {found.describe()}")

        paths: list[Path] = []
        while pair := self._window.places.choose_files(
            f"Person {len(paths) // 2 + 1}: choose the scan and its rescan, or Cancel if done"
        ):
            if len(pair) != 2:
                tell(self._window, "Choose exactly two files for each person: the scan and its rescan.")
                return
            paths += pair
        if paths:
            self._window.jobs.start(steps(paths))

    def true_labels(self) -> None:
        if (result := self._state.result) is not None:
            self._truth(list(range(len(result.views))), "labels")

    def true_map(self) -> None:
        if self._state.result is not None and self._state.shapes:
            self._truth([max(self._window.inputs.chosen, 1)], "map")

    def _truth(self, indices: list[int], what: str) -> None:
        result = self._state.result
        panel = self._window.truth
        assert result is not None
        truth = panel.truth

        def steps() -> Steps:
            columns = []
            for view in (result.views[index] for index in indices):
                if not (paths := self._window.places.choose_files(f"The true {what} of {view.name}", one=True)):
                    return
                columns.append((yield partial(scores.read_column, paths[0], view)))
            if what == "labels":
                truth.labels = columns
            else:
                truth.errors[view.name] = yield partial(scores.map_errors, result, indices[0], columns[0])
            panel.refresh()

        self._window.jobs.start(steps())
