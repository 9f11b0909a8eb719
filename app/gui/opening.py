"""Reading files as inputs of a match, with a question wherever one is ambiguous."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from homolog.app.gui.readying import ready_project
from homolog.app.gui.scans import files_in, with_labels
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.anatomy.labelling import Structure
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import Cancelled, InputError, Question
from homolog.core.io import load
from homolog.core.io.dicom.catalogue import one_of_each_series
from homolog.core.io.options import ReadOptions
from homolog.core.io.registry import reader_for
from homolog.core.labelling.judging import judged
from homolog.core.labelling.load import load as load_view
from homolog.core.project.packing import packed_visit
from homolog.core.project.project import Input, Project
from homolog.widgets.dialogs import ask, tell
from homolog.widgets.structure_dialog import StructureDialog

MOST_PROBLEMS = 8


class Opening:
    """One batch of files. What the user chooses in the first label volume can stand for the others.

    So can the structure of an earlier input that they are to be `like`.
    """

    def __init__(self, shell: Shell, *, both_sides: bool = False, like: Input | None = None) -> None:
        self._shell = shell
        self._both_sides = both_sides
        # The numbering that the user chose, by the one that the file seemed to have.
        self._instead: dict[str | Path | None, str | Path | None] = {}
        self._chosen: list[Structure] = []
        if like is not None and isinstance(shape := like[0], Shape):
            self._chosen = [structure for structure in like[1].structures if structure.title == shape.structure]
        self._names_kept = False

    def inputs(self, paths: Sequence[Path], options: Sequence[dict[str, Any]] = ()) -> Steps:
        """`options` are those of `load`, for each path. One bad file is named, and the rest load."""
        if any(options):
            options = yield partial(load.paired_by_name, paths, options)
        else:
            options = ()
            paths = yield partial(one_of_each_series, paths)
        waiting: list[tuple[Path, dict[str, Any]]] = list(zip(paths, options or [{}] * len(paths), strict=True))
        problems = []
        inputs: list[Input] = []
        while waiting:
            path, reading = waiting.pop(0)
            self._shell.say(f"Reading {path.name}…")
            try:
                if path.is_dir():
                    waiting[:0] = [(file, reading) for file in (yield from files_in(self._shell, path))]
                elif reader_for(path).kind == "volume":
                    inputs += yield from self._structures(
                        path, reading, alone=not (waiting or inputs), more=bool(waiting)
                    )
                else:
                    view = yield from self._with_image(partial(load_view, path, **reading), path, reading.get("image"))
                    inputs.append((view, Visit(view.name)))
            except InputError as error:
                problems.append(str(error))
            except Cancelled:
                continue
        if inputs:
            yield partial(ready_project, Project(tuple(view for view, _ in inputs)))
        self._shell.say("")
        if problems:
            rest = [f"And {len(problems) - MOST_PROBLEMS} more."] if len(problems) > MOST_PROBLEMS else []
            tell(self._shell.parent, "\n\n".join(problems[:MOST_PROBLEMS] + rest))
        return inputs

    def _structures(self, path: Path, options: dict[str, Any], *, alone: bool, more: bool) -> Steps:
        def read(image: Path | None) -> Visit:
            return load.read_visit(path, ReadOptions(side=options.get("side"), image=image))

        visit = yield from self._with_image(read, path, options.get("image"))
        visit = yield from with_labels(self._shell, visit, path)
        known = yield partial(load.known_scheme, visit, path)
        scheme = options.get("scheme") or self._instead.get(known, known)
        visit = load.with_scheme(visit, scheme)
        both_sides = self._both_sides and alone and len(visit.structures) > 1
        chosen = [] if both_sides else self._without_asking(visit, options)
        if not chosen:
            offered = scheme or self._shell.places.scheme_for(visit)
            dialog = StructureDialog(visit, offered, self._shell.parent, more_files=more, both_sides=both_sides)
            if not dialog.exec():
                raise Cancelled
            chosen = dialog.chosen
            visit = load.with_scheme(visit, dialog.scheme.value)
            self._names_kept = bool(visit.labelling.doubt_of_names)
            self._chosen = chosen if dialog.for_all.isChecked() else []
            if dialog.scheme.value != known and not visit.network:
                self._instead[known] = dialog.scheme.value
                self._shell.places.note_scheme(visit, dialog.scheme.value)
        kept = yield partial(packed_visit, visit)
        shapes = yield lambda: [
            judged(visit.shape_of(labels), visit) for labels in ([chosen[:1], chosen[1:]] if both_sides else [chosen])
        ]
        return [(shape, kept) for shape in shapes]

    def _without_asking(self, visit: Visit, options: dict[str, Any]) -> list[Structure]:
        """Nothing, where it is for the user to choose."""
        if visit.labelling.doubt_of_names and not self._names_kept:
            return []
        only_one = len(visit.structures) == 1 and not visit.labelling.faulty
        if options.get("label") is not None or only_one:
            try:
                return visit.labelling.choose(options.get("label"), options.get("layer"))
            except Question:
                return []
        # Names hold across numberings. Numbers are trusted only between volumes of which neither has names.
        named = {bool(structure.name) for structure in self._chosen}
        try:
            counterparts = [
                structure
                for earlier in self._chosen
                for structure in visit.labelling.choose(
                    earlier.name or earlier.label, None if earlier.name else earlier.layer
                )
            ]
        except InputError:
            return []
        return counterparts if {bool(structure.name) for structure in counterparts} == named else []

    def _with_image(self, read: Callable[..., Any], path: Path, image: Path | None) -> Steps:
        """Asks for the scan of a file that has no place without it."""
        try:
            return (yield partial(read, image=image))
        except Question as question:
            if question.option != "image":
                raise
            asked = ask(self._shell.parent, f"{path.name}: {question.cause}.", "Choose the scan…")
            if not (scans := asked and self._shell.places.choose_files("The scan that it was made on", one=True)):
                raise Cancelled from None
            return (yield partial(read, image=scans[0]))
