"""The patient page's model: the MRI, the whole brain, or the one structure that the user has turned to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.structure_names import EVERY_DEEP, StructureName
from homolog.core.geometry.surface import lengths
from homolog.core.project.patient_work import PatientWork
from homolog.core.report import patient_tables, patient_wording
from homolog.core.report.wording import Grid
from homolog.core.view.document import Document
from homolog.core.view.mri import MriView
from homolog.core.view.navigation import CORONAL, SPANS
from homolog.core.view.viewing import Headline, Viewing
from homolog.core.viz import patient_views
from homolog.core.viz.brain_scene import brain_scene, structure_at
from homolog.core.viz.cameras import Viewpoint
from homolog.core.viz.layers import Scene
from homolog.core.viz.memo import Latest

# In mm. Further from the surface, the crosshair reads nothing off it.
NEAR = 3.0


class PatientView(Viewing):
    def __init__(self, document: Document) -> None:
        self.work = PatientWork()
        self._latest: dict[object, Latest] = defaultdict(Latest)
        self.mri = MriView(document)
        super().__init__(document)

    def _start(self) -> None:
        super()._start()
        self.structure_name: StructureName | None = None
        # What the user chose to colour by, if anything.
        self.wanted = ""
        # The table's column, and whether its largest come first.
        self.order = 0, False
        self.prefers_mri = True
        self.mri.start()

    @property
    def shows_mri(self) -> bool:
        """In place of the scene."""
        return self.prefers_mri and self.mri.available

    @property
    def has_views(self) -> bool:
        return self.shows_mri or super().has_views

    def redraw(self) -> None:
        self.mri.follow(self.work, radiological=self.slicing.radiological)
        super().redraw()

    def toggle_enlarged(self, view: str) -> None:
        if self.shows_mri:
            self.mri.toggle_enlarged(next((plane for plane in SPANS if plane.name == view), CORONAL))
        else:
            super().toggle_enlarged(view)

    def reset_views(self) -> None:
        if self.shows_mri:
            self.mri.reset_views()
        else:
            super().reset_views()

    @property
    def follows_corrections(self) -> bool:
        """Whether a run may start unasked. One that would lose the centiles must be asked for."""
        return bool(self.work.visits) and not self.work.lacks_its_norms

    @property
    def patient(self) -> Patient | None:
        return self.work.result

    @property
    def chosen(self) -> StructureResult | None:
        structures = self.patient.structures if self.patient else ()
        return next((structure for structure in structures if structure.name == self.structure_name), None)

    @property
    def _pictured(self) -> StructureResult | None:
        return self.chosen if self.chosen and self.chosen.shape else None

    @property
    def modes(self) -> dict[str, str]:
        return patient_views.modes(self.patient, self._pictured) if self.patient else {}

    @property
    def mode(self) -> str:
        if self.patient is None or self.wanted in self.modes:
            return self.wanted
        return patient_views.usual_mode(self.patient, self._pictured)

    @property
    def sample_count(self) -> int:
        """Only a change between scans has samples."""
        surface_map = self._pictured.maps.get(self.mode) if self._pictured and not self.shows_mri else None
        return 0 if surface_map is None or surface_map.deviations is None else len(surface_map.deviations)

    def _follow(self) -> None:
        if (work := self.document.workbook.patient) is not self.work:
            self.work = work
            self.redraw()
            self.changed.emit()

    def edit(self, text: str, work: PatientWork, gesture: object = None) -> None:
        if work is not self.work:
            self.document.edit("patient", text, work, gesture)

    def headline(self) -> Headline:
        patient = self.patient
        title = self.work.name or "Follow a patient"
        if self.work.stale:
            return Headline(title, "stale", "A visit, its labels, the noise or the norms have changed. Press Run.")
        if patient is None:
            remark = "Press Run." if self.work.visits else "Add the scan or the labels of each visit."
            return Headline(title, "ready", remark)
        if not patient.finished:
            return Headline(patient_wording.headline(patient), "stale", "Only the volumes are measured. Press Run.")
        return Headline(patient_wording.headline(patient), patient.verdict.level, patient.verdict.reason)

    @property
    def subject_matter(self) -> str:
        return self.work.name

    def readout(self) -> str:
        if (structure := self.chosen) is None:
            return "Click a structure, here or in the table." if self.patient is not None else ""
        if structure.shape is None or structure.regions is None or not self.scene.scans:
            return patient_wording.structure_line(structure)
        distances = lengths(structure.shape.surface.vertices - self.scene.scans[0].point)
        if distances.min() > NEAR:
            return ""
        return patient_wording.point_line(structure, self.mode, int(distances.argmin()))

    def table(self) -> tuple[Grid, list[StructureName]]:
        """As the user has sorted it, with the structure of each row. What is not known comes last."""
        assert self.patient is not None
        grid = patient_tables.structure_grid(self.patient, brief=True)
        column, descending = self.order
        rows = np.arange(len(grid.rows))
        if 0 < column < len(grid.headings):
            values = np.array([getattr(row[column], "value", np.nan) for row in grid.rows])
            rows = np.argsort(-values if descending else values, kind="stable")
        structures = self.patient.in_reading_order
        return Grid(grid.headings, [grid.rows[row] for row in rows]), [structures[row].name for row in rows]

    def sort_by(self, column: int) -> None:
        self.set(order=(column, self.order == (column, False)))

    def turn_to(self, name: StructureName | None) -> None:
        """The slices go through its peak."""
        camera = self.viewpoint.camera
        viewpoint = Viewpoint(camera, camera)
        slicing = self.slicing.reset()
        self.set(structure_name=name, wanted="", points={}, viewpoint=viewpoint, slicing=slicing, prefers_mri=False)

    def colour_by(self, mode: str) -> None:
        self.set(wanted=mode, points={})

    def click_surface(self, layer: int, vertex: int) -> None:
        if self._pictured is not None:
            super().click_surface(layer, vertex)
        elif self.patient is not None:
            self.turn_to(structure_at(self.patient, vertex).name)

    def _whole_scan(self) -> Scan | None:
        volume = self.work.visits[-1].scan if self.work.visits and not self.work.stale else None
        return self._latest["scan"].of(volume, lambda: Scan(volume.voxels, volume.affine)) if volume else None

    def _scene(self) -> Scene:
        if (patient := self.patient) is None:
            self._latest.clear()
            return Scene()
        if self.shows_mri:
            return Scene()
        # Typing a comment gives a new patient with the same structures.
        key = patient.structures, patient.scan, self.mode
        if (structure := self._pictured) is None:
            return self._latest["brain"].of(key, partial(brain_scene, patient, self.mode)) or Scene()
        scan = self._whole_scan() if patient.scan else None
        sample = self.sample if self.sample_count else None
        making = partial(patient_views.structure_scene, patient, structure, self.mode, scan, sample)
        scene = self._latest["structure"].of((key, structure, scan, sample), making)
        layers = tuple(replace(layer, point=self.points.get(0, layer.point)) for layer in scene.scans)
        return replace(scene, scans=layers, sample=sample)

    def saved_state(self) -> dict[str, Any]:
        name = self.structure_name
        mri = {"on_mri": self.prefers_mri, "mri": self.mri.saved_state()}
        return super().saved_state() | {"structure": name and name.text, "mode": self.wanted} | mri

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.structure_name = next((name for name in EVERY_DEEP if name.text == saved.get("structure")), None)
        self.wanted = saved.get("mode", "")
        self.prefers_mri = saved.get("on_mri", self.structure_name is None)
        super().restore_state(saved)
        self.mri.restore_state(saved.get("mri", {}))
