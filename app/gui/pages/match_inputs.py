"""The edits of a match's inputs that need a file or a dialog."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from homolog.app.gui.opening import Opening
from homolog.app.gui.pages.rescans import chosen_rescans
from homolog.app.gui.places import note_scan
from homolog.app.gui.readying import ready_project
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.analysis.matching import run
from homolog.core.analysis.matching.inputs import visit_years
from homolog.core.anatomy.shape import Shape
from homolog.core.io import load
from homolog.core.io.tables import with_landmarks
from homolog.core.project.project import Project
from homolog.core.project.structures import offers, slot_of, switched
from homolog.core.view.matching import MatchView
from homolog.widgets import dialogs


class MatchInputs:
    def __init__(self, shell: Shell, view: MatchView) -> None:
        self._shell = shell
        self._view = view

    def add(self, paths: Sequence[Path], options: Sequence[dict[str, Any]] = ()) -> None:
        def steps(slot: int) -> Steps:
            document = self._shell.document
            project = document.workbook.matches[slot]
            # Whatever joins a patient's visits is another visit, of the same structure.
            dated = bool(visit_years(project.views))
            opening = Opening(self._shell, like=project.inputs[0] if dated else None)
            if inputs := (yield from opening.inputs(paths, options)):
                document.edit(slot, "add inputs", document.workbook.matches[slot].adding(*zip(*inputs, strict=True)))
                document.show("match", slot)
                if dated and len(self._view.project.shapes) == len(self._view.project.views):
                    self.edit_dates()

        if paths:
            self._shell.tasks.start(steps(self._view.slot))

    def browse(self) -> None:
        self.add(self._shell.places.choose_files("Add scans, label volumes, meshes or tables"))

    def browse_folder(self) -> None:
        self.add(self._shell.places.choose_folder("Add from a FreeSurfer, BIDS or DICOM folder"))

    def switch(self, number: int, then: Callable[[], None]) -> None:
        """To one of the structures on offer. `then` is called if this one has a result and that one wants a run."""
        document = self._shell.document
        project = self._view.project
        offer = offers(project)[number]

        def steps() -> Steps:
            slot = slot_of(document.workbook, project, offer)
            before = document.workbook.matches[slot:][:1]
            other = yield lambda: ready_project(switched(project, offer, *before))
            # Another switch may have ended meanwhile, and a run may have gone on.
            slot = slot_of(document.workbook, project, offer)
            earlier = next(iter(document.workbook.matches[slot:]), None)
            if earlier is None:
                document.put(slot, other)
            elif other.views != earlier.views:
                document.edit(slot, "take over the inputs", other.with_result(earlier.result))
            document.show("match", slot)
            wanted = project.result is not None or self._shell.tasks.running
            if wanted and self._view.result is None and slot not in self._shell.tasks.running:
                then()

        if offer.is_in(project):
            document.show("match")
        else:
            self._shell.tasks.start(steps())

    def turn_to(self, slot: int) -> None:
        """To another match, which gets the scans that were added since it was last on show."""
        document = self._shell.document

        def steps(project: Project) -> Steps:
            scanned = yield lambda: ready_project(project.with_scans())
            now = document.workbook.matches[slot]
            if scanned is not project and now.inputs == project.inputs:
                document.put(slot, replace(now, views=scanned.views).with_result(now.result))

        if any(visit.greys for visit in document.workbook.matches[slot].visits):
            self._shell.tasks.start(steps(document.workbook.matches[slot]))
        document.show("match", slot)

    def _attach(
        self, what: str, read: Callable[[Shape, Path], Any], put: Callable[[Project, int, Any], Project]
    ) -> None:
        """To the marked shape, wherever that has got to by the time the file is read."""
        shape = self._view.project.shapes[self._view.chosen]

        def steps(path: Path, slot: int) -> Steps:
            attachment = yield partial(read, shape, path)
            project = self._shell.document.workbook.matches[slot]
            if shape in project.views:
                self._shell.document.edit(slot, f"add {what}", put(project, project.views.index(shape), attachment))

        for path in self._shell.places.choose_files(f"The {what} of {shape.name}", one=True):
            self._shell.tasks.start(steps(path, self._view.slot))

    def add_scan(self) -> None:
        """It is the visit's, and so goes to its other structures too."""
        project = self._view.project
        chosen = self._view.chosen
        document = self._shell.document

        def steps(path: Path, slot: int) -> Steps:
            volume = yield partial(load.read_volume, path)
            scanned = yield from self._shell.tasks.aside("Reading the scan", partial(project.with_scan, chosen, volume))
            visit = scanned.visits[chosen]
            note_scan(visit, path)
            now = document.workbook.matches[slot]
            if project.views[chosen] not in now.views:
                return
            self._view.first_scan = now.views.index(project.views[chosen])
            if now.inputs == project.inputs:
                now = replace(now, views=scanned.views, visits=scanned.visits).with_result(now.result)
            else:
                now = now.with_visits({visit.id: visit}).with_scans()
            document.edit(slot, "add scan", now)

        for path in self._shell.places.choose_files(f"The scan of {project.views[chosen].name}", one=True):
            self._shell.tasks.start(steps(path, self._view.slot))

    def add_landmarks(self) -> None:
        self._attach("landmarks", with_landmarks, Project.replacing)

    def add_values(self) -> None:
        self._attach("values", load.with_values, Project.replacing)

    def edit_properties(self, index: int | None = None) -> bool:
        index = self._view.chosen if index is None else index
        dialog = dialogs.PropertiesDialog(self._view.project.views[index], self._shell.parent)
        if accepted := bool(dialog.exec()):
            self._view.edit("change properties", self._view.project.replacing(index, dialog.edited))
        return accepted

    def edit_dates(self) -> bool:
        dialog = dialogs.VisitsDialog(self._view.project.shapes, self._shell.parent)
        if (accepted := bool(dialog.exec())) and dialog.edited:
            self._view.edit("set dates", self._view.project.with_dates(dialog.dates))
        return accepted

    def edit_noise(self) -> None:
        dialog = dialogs.RepeatabilityDialog(self._view.project.settings.repeatability, self._shell.parent)
        if (answer := dialog.exec()) == dialog.FROM_RESCANS:
            self._estimate_noise()
        elif answer:
            self._set_noise(self._view.slot, dialog.value)

    def _set_noise(self, slot: int, noise: Repeatability) -> None:
        project = self._shell.document.workbook.matches[slot]
        self._shell.document.edit(
            slot, "set noise", project.with_settings(replace(project.settings, repeatability=noise))
        )

    def _estimate_noise(self) -> None:
        def steps(paths: list[Path], slot: int) -> Steps:
            scans = [view for view, _ in (yield from Opening(self._shell).inputs(paths))]
            if len(scans) == len(paths):
                noise = yield from self._shell.tasks.long(slot, "Noise", partial(run.rescan_repeatability, scans))
                self._set_noise(slot, noise)
                self._shell.say(f"Repeatability {noise.describe()}")

        if paths := chosen_rescans(self._shell):
            self._shell.tasks.start(steps(paths, self._view.slot))
