"""The command line's groups of options, and what they ask of `core`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from homolog.core.errors import InputError

if TYPE_CHECKING:
    from homolog.core.analysis.matching.result import Match
    from homolog.core.analysis.matching.settings import Settings
    from homolog.core.anatomy.shape import Shape
    from homolog.core.anatomy.table import Table
    from homolog.core.report.match_export import Maker

Flag = Annotated[bool, Parameter(negative=())]


def each(option: str, values: Sequence[Any], count: int, things: str = "input") -> list[Any]:
    """An option is given once for all, or once for each in order. The word "none" skips one."""
    if len(values) not in (0, 1, count):
        raise InputError(f"--{option}", f"it is given {len(values)} times", f"Give it once, or once for each {things}")
    spread = list(values) if len(values) == count else [values[0] if values else None] * count
    return [None if str(value) == "none" else value for value in spread]


@Parameter(name="*", group="Reading (once for all inputs, or once for each)", negative_iterable=())
@dataclass
class Reading:
    label: list[str] = field(default_factory=list)
    """The structure of a volume: a number, a name, several joined by +, or "all"."""
    layer: list[int] = field(default_factory=list)
    """The layer of a Slicer segmentation, from 0."""
    scheme: list[str] = field(default_factory=list)
    """The numbering that names labels: "freesurfer", or a colour table's path."""
    space: list[Literal["RAS", "LPS", "none"]] = field(default_factory=list)
    """The coordinate system of a mesh that declares none."""
    side: list[Literal["left", "right", "none"]] = field(default_factory=list)
    """The side of the body."""
    units: list[Literal["mm", "cm", "m", "um"]] = field(default_factory=list)
    """The unit of a mesh's coordinates."""
    image: list[Path] = field(default_factory=list)
    """The scan that a mesh from FSL FIRST, or an RTSTRUCT, was made on."""

    def by_file(self, files: Sequence[Path]) -> list[dict[str, Any]]:
        columns = {name: each(name, values, len(files)) for name, values in vars(self).items()}
        return [
            {name: column[row] for name, column in columns.items() if column[row] is not None}
            for row in range(len(files))
        ]

    def load(self, files: Sequence[Path]) -> list[Shape | Table]:
        from homolog.core.io.load import load

        return [load(file, **options) for file, options in zip(files, self.by_file(files), strict=True)]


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
        from homolog.core.anatomy.dates import visit_times
        from homolog.core.anatomy.table import Table
        from homolog.core.io.load import with_values
        from homolog.core.io.tables import with_landmarks

        count = len(views)
        known: list[Shape | Table] = []
        times = each("visit", self.visit and visit_times(self.visit), count)
        lists = each("name", self.name, count), each("landmarks", self.landmarks, count), each("pose", self.pose, count)
        for view, time, name, landmarks, pose in zip(views, times, *lists, strict=True):
            view = replace(view, name=name or view.name)
            if isinstance(view, Table):
                if landmarks or pose or self.visit or self.carry:
                    raise InputError(
                        view.name, "a table has no visits, landmarks, poses or vertices", "Leave those options out"
                    )
            else:
                if pose is not None and not (pose.isdecimal() and int(pose) > 0):
                    raise InputError("--pose", f'"{pose}" is not the number of a pose', "Count from 1")
                view = replace(view, time=time, chosen_pose=pose and int(pose) - 1)
                view = with_landmarks(view, landmarks) if landmarks else view
                view = with_values(view, self.carry) if self.carry and not known else view
            known.append(view)
        return known


@Parameter(name="*", group="Model")
@dataclass
class Modelling:
    seed: int | None = None
    """The same seed gives the same result. Default 0."""
    detail: float | None = None
    """Steers the number of regions, from 0.25 to 4. Default 1."""
    mirror: bool | None = None
    """Match the other shapes as mirror images of the reference."""
    repeatability: str | None = None
    """The RMS difference of rescans in mm, or a file from "homolog repeatability"."""
    model: Literal["anchored", "published", "ucm", "nl-ucm"] | None = None
    """The region model. Default anchored."""
    descriptor: Literal["sihks", "hks", "lbo"] | None = None
    """Default sihks."""
    dimensions: int | None = None
    """Of the latent space. Default 2."""
    chains: int | None = None
    """Default 4."""
    samples: int | None = None
    """Kept from each chain. Default 40."""
    penalty: float | None = None
    """The published model's λ on its weights. Default 0.25."""

    def settings(self) -> Settings:
        from homolog.core.analysis.change.repeatability import Repeatability
        from homolog.core.analysis.matching.settings import Settings

        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.repeatability is not None:
            try:
                given["repeatability"] = Repeatability.of_surface(float(self.repeatability))
            except ValueError:
                given["repeatability"] = Repeatability.read(Path(self.repeatability))
        return Settings(**given)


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
        check_targets(filter(None, [self.save]), overwrite=self.overwrite, inputs=inputs, sources=sources)
        if self.export:
            check_export(self.export, names, overwrite=self.overwrite, inputs=inputs, sources=sources)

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
