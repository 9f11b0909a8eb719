"""The options that only the command line has: what is known of each input, and what to write."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from homolog.app.cli.flags import each
from homolog.core.base.errors import InputError

if TYPE_CHECKING:
    from homolog.core.analysis.matching.result import Match
    from homolog.core.analysis.patient.result import Patient
    from homolog.core.analysis.study.result import Cohort
    from homolog.core.anatomy.shape import Shape
    from homolog.core.anatomy.table import Table
    from homolog.core.report.match_export import Maker
    from homolog.core.viz.plot import Drawable

FIGURES = (".png", ".pdf", ".svg")
Flag = Annotated[bool, Parameter(negative=())]
Names = Annotated[tuple[str, ...], Parameter(negative_iterable=(), show_default=False)]


@Parameter(name="*", group="What is known of each shape (once for each)", negative_iterable=())
@dataclass
class Knowledge:
    name: list[str] = field(default_factory=list)
    """Its name in results. By default the file's."""
    visit: list[str] = field(default_factory=list)
    """Its date or age, which marks the shapes as visits of one person."""
    landmarks: list[Path] = field(default_factory=list)
    """Its landmarks: a table with x, y, z and optional names, or Slicer markups."""
    pose: list[str] = field(default_factory=list)
    """The number of the rival pose to take, as a run printed it."""
    carry: Path | None = None
    """Labels or scalars of the reference's vertices (annot, curv, GIFTI) to carry to the others."""

    def apply(self, views: list[Shape | Table]) -> list[Shape | Table]:
        from homolog.core.anatomy.dates import is_immature, visit_ages, visit_times
        from homolog.core.anatomy.table import Table
        from homolog.core.io.load import with_values
        from homolog.core.io.tables import with_landmarks

        count = len(views)
        known: list[Shape | Table] = []
        times = each("visit", self.visit and visit_times(self.visit), count)
        ages = each("visit", self.visit and visit_ages(self.visit), count)
        lists = each("name", self.name, count), each("landmarks", self.landmarks, count), each("pose", self.pose, count)
        for view, time, age, name, landmarks, pose in zip(views, times, ages, *lists, strict=True):
            view = replace(view, name=name or view.name)
            if isinstance(view, Table):
                if landmarks or pose or self.visit or self.carry:
                    raise InputError(
                        view.name, "a table has no visits, landmarks, poses or vertices", "Leave those options out"
                    )
            else:
                if pose is not None and not (pose.isdecimal() and int(pose) > 0):
                    raise InputError("--pose", f'"{pose}" is not the number of a pose', "Count from 1")
                view = replace(view, time=time, immature=is_immature(age), chosen_pose=pose and int(pose) - 1)
                view = with_landmarks(view, landmarks) if landmarks else view
                view = with_values(view, self.carry) if self.carry and not known else view
            known.append(view)
        return known


@Parameter(name="*", group="Output", negative_iterable=())
@dataclass
class Output:
    export: Path | None = None
    """The folder for the result's files."""
    format: list[str] = field(default_factory=list)
    """Any of vtp, ply, csv (the default three), png, vtk, obj, gltf, gifti, annot, labels. May be repeated."""
    save: Path | None = None
    """A .homolog project to write."""
    overwrite: Flag = False
    """Replace files that exist, and an older export as a whole. Inputs are never replaced."""

    @property
    def formats(self) -> list[str]:
        from homolog.core.report.match_export import USUAL

        return [name.strip().lower() for names in self.format for name in names.split(",")] or list(USUAL)

    def check(self, views: Sequence[Shape | Table], inputs: Sequence[Path], extra: Iterable[str] = ()) -> None:
        from homolog.core.io.atomic import check_targets
        from homolog.core.io.export_folder import check_export
        from homolog.core.report.match_export import planned_files, view_sources

        names = [*planned_files(views, self.formats), *extra]
        sources = view_sources(views)
        files = [self.save] if self.save else []
        check_targets(files, overwrite=self.overwrite, inputs=inputs, sources=sources)
        if self.export:
            check_export(self.export, names, overwrite=self.overwrite, inputs=inputs, sources=sources, beside=files)

    def finish(
        self, results: Iterator[Match], extra: Mapping[str, Maker] | None = None, resumed: Path | None = None
    ) -> Match:
        """Run to the end, with checkpoints beside the project, and write what was asked for."""
        from homolog.core.project.checkpoint import checkpoint_path, checkpointed
        from homolog.core.report.match_export import export

        checkpoint = self.save and checkpoint_path(self.save, resumed)
        result: Match = deque(checkpointed(results, checkpoint) if checkpoint else results, maxlen=1).pop()
        if self.save and checkpoint:
            from homolog.core.project.file import save

            save(result, self.save, overwrite=self.overwrite)
            checkpoint.unlink(missing_ok=True)
        if self.export:
            export(result, self.export, self.formats, overwrite=self.overwrite, extra=extra)
        return result


def check_report(path: Path, series: Sequence[Path]) -> None:
    """Of a patient, which may be filed with one of the `series`."""
    from homolog.core.io.atomic import check_ending
    from homolog.core.report.filing import dicom_sources

    check_ending(path, ".pdf", ".dcm")
    if path.suffix.lower() == ".dcm":
        dicom_sources(series)


def write_pdf(result: Match | Cohort | Patient, path: Path, series: Sequence[Path] = ()) -> None:
    from homolog.app.gui.launch import without_display
    from homolog.core.analysis.patient.result import Patient

    with without_display():
        from homolog.app.gui.pdf import write_dicom_report, write_report

        if path.suffix.lower() != ".dcm":
            write_report(result, path)
        elif isinstance(result, Patient):
            write_dicom_report(result, series, path)
        else:
            raise InputError(path, "only a patient's report can be filed as DICOM", "End its name in .pdf")


def check_figure(path: Path | None) -> None:
    if path and path.suffix.lower() not in FIGURES:
        raise InputError(path, "it is no kind of figure", f"End its name in {', '.join(FIGURES)}")


def write_figure(result: Drawable, path: Path, colour_by: str | None = None) -> None:
    from homolog.core.io.atomic import write_file
    from homolog.core.viz.figure import JOURNAL_DPI, figure_bytes
    from homolog.core.viz.plot import plot

    write_file(path, figure_bytes(plot(result, colour_by), path.suffix.lower()[1:], JOURNAL_DPI))
