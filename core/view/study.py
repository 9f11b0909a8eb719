"""The study page's model: maps on the mean shape, its modes, a morph between means, or one subject."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from homolog.core.analysis.study.normative import Score
from homolog.core.analysis.study.result import Cohort
from homolog.core.geometry.surface import Surface
from homolog.core.project.workbook import StudyWork
from homolog.core.report.cohort_wording import score_line
from homolog.core.report.headlines import cohort_finding
from homolog.core.view.document import Document
from homolog.core.view.viewing import Headline, Viewing
from homolog.core.viz import cohort_views
from homolog.core.viz.arrangements import side_by_side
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
        # The row of the subject that was chosen, and the picture of that or of a new one, with its sentence.
        self.subject: int | None = None
        self.single: Picture | None = None
        self.sentence = ""

    @property
    def cohort(self) -> Cohort | None:
        return self.work.cohort

    def _follow(self) -> None:
        work = self.document.workbook.study
        if work is not self.work:
            if work.cohort is not self.cohort:
                self.subject = self.single = None
            self.work = work
            self.redraw()
            self.changed.emit()

    def headline(self) -> Headline:
        if self.work.out_of_date:
            return Headline("Study", "stale", "The study has changed since this result. Press Run.")
        if self.cohort is not None:
            return Headline(cohort_finding(self.cohort), self.cohort.verdict.level, self.cohort.verdict.reason)
        if self.work.table is not None:
            return Headline("Study", "ready", "Choose the structure and what to test, and press Run.")
        return Headline("Study", "ready", "Open a table of subjects (CSV, TSV or xlsx) with the columns id and file.")

    @property
    def subject_matter(self) -> str:
        return self.cohort.structure if self.cohort else ""

    def readout(self) -> str:
        return self.sentence if self.single and self.kind == "single" else ""

    @property
    def kinds(self) -> dict[str, str]:
        if self.cohort is None:
            return {}
        kinds = cohort_views.maps(self.cohort) | {"modes": "Modes of variation"}
        if len(cohort_views.family(self.cohort).parts) > 1:
            kinds["morph"] = "Morph between means"
        return kinds | ({"single": "Chosen subject"} if self.single else {})

    def show_subject(self, row: int) -> None:
        assert self.cohort is not None
        sentence = f"{self.cohort.ids[row]}: {self.cohort.verdicts[row]} {self.cohort.notes[row]}"
        self.set(kind="single", subject=row, single=cohort_views.subject_picture(self.cohort, row), sentence=sentence)

    def show_score(self, name: str, score: Score) -> None:
        assert self.cohort is not None
        mean = cohort_views.cohort_shape(self.cohort, f"{name}, on the mean shape", score.mean)
        picture = cohort_views.score_picture(mean, score)
        self.set(kind="single", subject=None, single=picture, sentence=score_line(name, score))

    def _scene(self) -> Scene:
        if (cohort := self.cohort) is None:
            return self._pictured.of(None, Scene)
        modes = cohort_views.family(cohort).modes
        self.kind = self.kind if self.kind in self.kinds else next(iter(self.kinds))
        self.whose = self.whose if self.whose in modes else next(iter(modes))
        key = cohort, self.kind, self.whose, self.scores, self.morph, self.gain, self.single
        return self._pictured.of(key, partial(self._framed, cohort))

    def _framed(self, cohort: Cohort) -> Scene:
        """All pictures have the mean shape's scale, so that a change of size can be seen."""
        shape, colours = self._picture(cohort)
        mean = cohort.space.mean
        framed = Surface(ROOM * (mean.vertices - mean.centre), mean.faces)
        return replace(side_by_side([shape]).coloured(colours), framed=(framed,))

    def _picture(self, cohort: Cohort) -> Picture:
        family = cohort_views.family(cohort)
        if self.kind == "single" and self.single is not None:
            return self.single
        if self.kind == "modes":
            return cohort_views.mode_picture(cohort, self.whose, family.modes[self.whose], np.array(self.scores))
        if self.kind == "morph":
            return cohort_views.morph_picture(cohort, family.parts, self.morph, self.gain)
        return cohort_views.map_picture(cohort, self.kind)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"kind": self.kind}

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.kind = saved.get("kind", "")
        super().restore_state(saved)
