"""The study page's model: the maps of all structures or of one, its modes, a morph between means, or one subject."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from homolog.core.analysis.study.inspection import Inspected
from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.result import Cohort
from homolog.core.analysis.study.structure import StructureCohort
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.geometry.surface import Surface
from homolog.core.project.workbook import StudyWork
from homolog.core.report import study_wording
from homolog.core.report.structure_wording import score_line
from homolog.core.view.document import Document
from homolog.core.view.viewing import Headline, Viewing
from homolog.core.viz import brain_views, cohort_views
from homolog.core.viz.arrangements import side_by_side
from homolog.core.viz.cameras import Viewpoint, cameras
from homolog.core.viz.cohort_views import Picture
from homolog.core.viz.layers import Scene
from homolog.core.viz.memo import Latest

SLIDERS = 4
GAINS = (1, 3, 5, 10)
# Room round the mean shape, for the subjects and the modes that are larger.
ROOM = 1.15


class StudyView(Viewing):
    def __init__(self, document: Document) -> None:
        self.work = StudyWork()
        self._pictured = Latest()
        super().__init__(document)

    def _start(self) -> None:
        super()._start()
        self.kind = ""
        self.whose = ""
        self.scores = (0.0,) * SLIDERS
        self.morph = 0.0
        self.gain = 1
        # Of a study of several structures, the one on show, or None for all.
        self.structure_name: StructureName | None = None
        # The id of the subject that was chosen, and its files once they have been read.
        self.subject: str | None = None
        self.inspected: Inspected | None = None
        # The picture of a new subject, with its sentence.
        self._scored: tuple[Picture, str] | None = None

    @property
    def result(self) -> Cohort | None:
        return self.work.cohort

    @property
    def choices(self) -> dict[StructureName | None, str]:
        """What `structure_name` may be, if there is a choice."""
        if self.result is None or not self.result.several:
            return {}
        return {
            None: "All structures",
            **{structure.name: structure.name.title for structure in self.result.structures},
        }

    @property
    def structure(self) -> StructureCohort | None:
        """The one on show, unless all are."""
        structures = self.result.structures if self.result else ()
        return next((shown for shown in structures if shown.name == self.structure_name or len(structures) == 1), None)

    def _follow(self) -> None:
        work = self.document.workbook.study
        if work is not self.work:
            if work.cohort is not self.result:
                self.subject = self.inspected = self._scored = None
            self.work = work
            self.structure_name = self.structure_name if self.structure_name in self.choices else None
            self.redraw()
            self.changed.emit()

    def headline(self) -> Headline:
        if self.work.out_of_date:
            return Headline("Study", "stale", "The study has changed since this result. Press Run.")
        if (result := self.result) is not None:
            finding = study_wording.headline(result)
            return Headline(finding, result.verdict.level, result.verdict.reason)
        if self.work.table is not None:
            return Headline("Study", "ready", "Choose the structures and what to test, and press Run.")
        return Headline("Study", "ready", "Open a BIDS or FreeSurfer folder, or a table of subjects.")

    @property
    def subject_matter(self) -> str:
        return self.structure.structure if self.structure else ""

    def readout(self) -> str:
        cohort = self.structure
        if self.kind == "single" and self._scored is not None:
            return self._scored[1]
        if self.result is None:
            return ""
        if self.kind == "single" and (name := self.subject) is not None:
            if cohort is None:
                return f"{name}: {study_wording.subject_text(self.result, name) or 'every structure fits well.'}"
            if name not in cohort.ids:
                return f"{name} is left out: {cohort.left_out[name]}."
            return f"{name}: {cohort.verdicts[cohort.ids.index(name)]} {cohort.notes[cohort.ids.index(name)]}"
        has_finding = cohort is not None and cohort.finding is not None and self.result.verdict.level != "unreliable"
        return study_wording.finding_text(self.result, cohort) if cohort and has_finding else ""

    @property
    def kinds(self) -> dict[str, str]:
        if self.result is None:
            return {}
        kinds = cohort_views.maps(self.structure or self.result.most_complete)
        if self.structure is not None:
            kinds["modes"] = "Modes of variation"
            if len(cohort_views.family(self.structure).parts) > 1:
                kinds["morph"] = "Morph between means"
        if self.subject or self._scored:
            kinds["single"] = "Chosen subject"
        return kinds

    @property
    def shows_all(self) -> bool:
        """Whether a map of several structures is on show."""
        return self.result is not None and self.structure is None and self.kind != "single"

    @property
    def excludable(self) -> str | None:
        """The id of the subject on show, if it is in the study."""
        included = self.kind == "single" and self.result is not None and self.subject in self.result.ids
        return self.subject if included else None

    @property
    def shows_whole_brain(self) -> bool:
        """Whether a subject is on show whose label map of several structures is at hand."""
        if self.kind != "single" or None in (self.subject, self.work.table) or self.result is None:
            return False
        return self.result.most_complete.label is not None

    @property
    def mode_titles(self) -> list[str]:
        """For each slider that has a mode, its value and that mode's share of the variance."""
        if self.structure is None:
            return []
        modes = cohort_views.family(self.structure).modes[self.whose]
        shares = modes.spreads**2 / modes.total_variance
        pairs = enumerate(zip(self.scores, shares, strict=False), 1)
        return [f"Mode {number} ({share:.0%}): {score:+.1f} SD" for number, (score, share) in pairs]

    def turn_to(self, structure_name: StructureName | None, vertex: int | None = None) -> None:
        """It is seen from the side of the `vertex`, or else of its largest cluster."""
        self.structure_name = structure_name
        if (cohort := self.structure) is not None and cohort.significant:
            normal = cohort.space.normals[cohort.significant[0].vertex if vertex is None else vertex]
            camera = max(cameras(cohort.mean_shape).values(), key=lambda view: float(view.eye @ normal))
            self.viewpoint = Viewpoint(camera, camera)
        self.set(kind="" if self.kind == "single" else self.kind, points={})

    def click_surface(self, layer: int, vertex: int) -> None:
        if self.shows_all and self.result is not None:
            self.turn_to(brain_views.structure_at(self.result, vertex).name)
        elif self.structure is not None and self.scene.scans and self.subject in self.structure.ids:
            self.set(points={0: self.structure.points[self.structure.ids.index(self.subject), vertex]})
        else:
            super().click_surface(layer, vertex)

    def show_subject(self, name: str) -> None:
        inspected = self.inspected if name == self.subject else None
        self.set(kind="single", subject=name, inspected=inspected, points={}, _scored=None)

    def show_score(self, name: str, score: Score) -> None:
        assert self.structure is not None
        mean = cohort_views.cohort_shape(self.structure, f"{name}, on the mean shape", score.mean)
        scored = cohort_views.score_picture(mean, score), score_line(name, score)
        self.set(kind="single", subject=None, inspected=None, _scored=scored)

    def _scene(self) -> Scene:
        if self.result is None:
            return self._pictured.of(None, Scene)
        self.kind = self.kind if self.kind in self.kinds else next(iter(self.kinds))
        if self.structure is not None:
            modes = cohort_views.family(self.structure).modes
            self.whose = self.whose if self.whose in modes else next(iter(modes))
        shown = self.result, self.structure_name, self.kind, self.subject, self.inspected, self._scored
        scene = self._pictured.of((*shown, self.whose, self.scores, self.morph, self.gain), self._drawn)
        if not (scene.scans and self.points):
            return scene
        return replace(scene, scans=(replace(scene.scans[0], point=self.points[0]),))

    def _drawn(self) -> Scene:
        assert self.result is not None
        cohort = self.structure
        if self.kind != "single" or (name := self.subject) is None:
            return self._framed(cohort) if cohort else brain_views.brain_scene(self.result, self.kind)
        if cohort is not None and name in cohort.ids:
            scene = self._framed(cohort)
        else:
            scene = brain_views.subject_scene(self.result.structures, name, self.inspected)
        if self.inspected is None:
            return scene
        # Of all structures, the slices go through the worst.
        cut = cohort or max(self.result.structures, key=lambda structure: structure.inclusions[name].gravity)
        return replace(scene, scans=brain_views.scan_layers(self.inspected, cut.structure))

    def _framed(self, cohort: StructureCohort) -> Scene:
        """All pictures have the mean shape's scale, so that a change of size can be seen."""
        shape, colours = self._picture(cohort)
        mean = cohort.space.mean
        framed = Surface(ROOM * (mean.vertices - mean.centre), mean.faces)
        return replace(side_by_side([shape]).coloured(colours), framed=(framed,))

    def _picture(self, cohort: StructureCohort) -> Picture:
        family = cohort_views.family(cohort)
        if self.kind == "single":
            return (
                self._scored[0]
                if self._scored
                else cohort_views.subject_picture(cohort, cohort.ids.index(self.subject))
            )
        if self.kind == "modes":
            return cohort_views.mode_picture(cohort, self.whose, family.modes[self.whose], np.array(self.scores))
        if self.kind == "morph":
            return cohort_views.morph_picture(cohort, family.parts, self.morph, self.gain)
        return cohort.mean_shape, cohort_views.map_colouring([cohort], self.kind)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"kind": self.kind}

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.kind = saved.get("kind", "")
        super().restore_state(saved)
