"""Figures, exports and reports, as any page writes them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.errors import Question
from homolog.core.io.atomic import check_targets, write_file
from homolog.core.view.viewing import Viewing
from homolog.widgets.dialogs import FigureDialog, ask

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AS_TURNED = "As on the screen"
SLICES = "Slices"
EVERY_SIDE = "Lateral, medial, superior and inferior"
MILLIMETRES_PER_INCH = 25.4


def write_one(shell: Shell, name: str, write: Callable[[Path], object]) -> None:
    """Asks where, with this `name` as the suggestion. No input is ever replaced."""

    def steps(path: Path) -> Steps:
        shell.say(f"Writing {path.name}…")
        yield partial(check_targets, [path], overwrite=True, sources=shell.document.workbook.sources)
        yield partial(write, path)
        shell.say(f"Wrote {path.name}")

    if path := shell.places.choose_target("Save as", name):
        shell.tasks.start(steps(path), lasting=True)


def write_many(shell: Shell, write: Callable[..., list[Path]]) -> None:
    """Asks for a folder. `write` is tried as it is, and with `overwrite` only if the user agrees."""

    def steps(folder: Path) -> Steps:
        shell.say("Exporting…")
        try:
            paths = yield partial(write, folder)
        except Question as question:
            shell.say("")
            if not ask(shell.parent, f"{question.subject}: {question.cause}.", "Replace"):
                return
            paths = yield partial(write, folder, overwrite=True)
        shell.say(f"Wrote {len(paths)} files to {paths[0].parent.name}")

    for folder in shell.places.choose_folder("Export to"):
        shell.tasks.start(steps(folder), lasting=True)


def write_pdf(shell: Shell, name: str, result: Match | Cohort | Patient) -> None:
    def write(path: Path) -> None:
        from homolog.app.gui.pdf import write_report

        write_report(result, path)

    write_one(shell, name, write)


def write_dicom_pdf(shell: Shell, patient: Patient, series: Path) -> None:
    def write(path: Path) -> None:
        from homolog.app.gui.pdf import write_dicom_report

        write_dicom_report(patient, [series], path)

    write_one(shell, "report.dcm", write)


def write_figure(shell: Shell, viewing: Viewing) -> None:
    scene = viewing.scene
    slicing = viewing.slicing
    title = viewing.subject_matter
    views = ({AS_TURNED: viewing.viewpoint.camera} if scene.surfaces else {}) | viewing.cameras
    shown = []
    if viewing.shown_layout in ("both", "surfaces"):
        shown.append(AS_TURNED)
    if viewing.shown_layout != "surfaces":
        shown.append(SLICES)
    dialog = FigureDialog([*views, SLICES] if scene.scans else list(views), shown, shell.parent)
    if not dialog.exec():
        return
    ticked = dialog.ticked
    kind = dialog.kind.value
    width = dialog.width_in_millimetres.value / MILLIMETRES_PER_INCH
    cameras = {"" if name == AS_TURNED else name: views[name] for name in ticked if name in views}

    def write(path: Path) -> None:
        from homolog.core.viz.figure import JOURNAL_DPI, figure_bytes, scene_figure

        figure = scene_figure(scene, cameras, width, slicing if SLICES in ticked else None, title=title)
        write_file(path, figure_bytes(figure, kind, JOURNAL_DPI))

    write_one(shell, f"figure.{kind}", write)


def write_drawn(shell: Shell, content: str, draw: Callable[[float], Figure]) -> None:
    """A figure that has one `content`, and is drawn for a width in inches."""
    dialog = FigureDialog([content], [content], shell.parent)
    if not dialog.exec():
        return
    kind = dialog.kind.value
    width = dialog.width_in_millimetres.value / MILLIMETRES_PER_INCH

    def write(path: Path) -> None:
        from homolog.core.viz.figure import JOURNAL_DPI, figure_bytes

        write_file(path, figure_bytes(draw(width), kind, JOURNAL_DPI))

    write_one(shell, f"figure.{kind}", write)


def write_study_figure(shell: Shell, cohort: Cohort, name: str) -> None:
    """`name` is that of the map."""

    def draw(width: float) -> Figure:
        from homolog.core.viz.study_figure import study_figure

        return study_figure(cohort, name, width)

    write_drawn(shell, EVERY_SIDE, draw)
