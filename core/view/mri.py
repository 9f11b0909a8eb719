"""The model of a patient's MRI with its labels: which visit is shown and how, and the strokes that correct it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from psygnal import Signal

from homolog.core.anatomy.labelling import Labelling
from homolog.core.anatomy.reading import LabelQuality
from homolog.core.anatomy.scans import Scan
from homolog.core.anatomy.visit import Visit
from homolog.core.geometry.repainting import labels_under
from homolog.core.project.patient_work import PatientWork
from homolog.core.view import comparing, label_list
from homolog.core.view.comparing import COMPARISONS, Comparison, Exposure, scan_of
from homolog.core.view.document import Document
from homolog.core.view.label_list import Doubt, ListedLabel
from homolog.core.view.navigation import ORIENTATIONS, Navigation
from homolog.core.view.painting import OVER, Brush, Stroke
from homolog.core.viz import difference
from homolog.core.viz.cameras import AXIS_LETTERS
from homolog.core.viz.memo import Latest
from homolog.core.viz.sections import GreyCut, Ink, Section
from homolog.core.viz.slices import Plane, grey_words, window_words

Tool = Literal["crosshair", "brush", "eraser"]
# The opacity of the labels' inside, at first and for each press of a key.
FILL = 0.1
FILL_STEP = 0.1
# That of the outline of a label that is no deep structure, so that the cortex does not hide the scan.
FAINT = 0.3
# In mm, so that the ring round a doubtful place does not hide it.
RING_MARGIN = 3.0
# Black and white, as shares of a scan's own usual window.
USUAL_WINDOW = (0.0, 1.0)


class MriView:
    """`redrawn` follows every change, and `changed` all but those that come with each move of the pointer.

    `touched` follows a press or a release of the brush, and any change to the labels, such as an undo.
    """

    redrawn = Signal()
    changed = Signal()
    touched = Signal()

    def __init__(self, document: Document) -> None:
        self._document = document
        self.radiological = True
        self.fill = FILL
        self.brush = Brush()
        self.start()

    def start(self) -> None:
        """As for a new workbook."""
        self.work = PatientWork()
        self.tool: Tool = "crosshair"
        self.shows_labels = True
        self.shows_crosshair = True
        self.enlarged: Plane | None = None
        self.stroke: Stroke | None = None
        self.doubt: Doubt | None = None
        self._seen: set[Doubt] = set()
        self._wanted_id = ""
        self._navigation: Navigation | None = None
        self._window = USUAL_WINDOW
        self._comparison: Comparison = "alone"
        self._other_id = ""
        # Why the last stroke changed nothing.
        self._hint = ""
        self._latest: dict[object, Latest] = defaultdict(Latest)

    def follow(self, work: PatientWork, *, radiological: bool) -> None:
        if (work, radiological) == (self.work, self.radiological):
            return
        edits = {visit.id: visit.labelling.edits for visit in self.work.visits}
        corrected = [
            visit for visit in work.visits if edits.get(visit.id, visit.labelling.edits) != visit.labelling.edits
        ]
        self.work = work
        self.radiological = radiological
        if corrected:
            # An undo must be seen, even if it is of another visit.
            self._wanted_id = corrected[0].id
        if self.stroke is not None and not (self.available and self.visit.labelling is self.stroke.before):
            self.stroke = None
        self.set()
        if corrected:
            self.touched.emit()

    def set(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        if self.available and self.brush.label not in self.listed:
            hippocampi = (label for label, entry in self.listed.items() if entry.name.kind == "hippocampus")
            self.brush = replace(self.brush, label=next(hippocampi, next(iter(self.listed))))
        if self.available and self.brush.over not in (*OVER, *self.listed):
            self.brush = replace(self.brush, over="all")
        self.changed.emit()
        self.redrawn.emit()

    # What is shown

    @property
    def _scanned(self) -> list[Visit]:
        return [visit for visit in self.work.visits if visit.labelling.layers and scan_of(self.work, visit)]

    @property
    def available(self) -> bool:
        return bool(self._latest["scanned"].of(self.work, lambda: self._scanned))

    @property
    def visit(self) -> Visit:
        """At first the last one that has a scan."""
        return next((visit for visit in self.work.visits if visit.id == self._wanted_id), None) or self._scanned[-1]

    @property
    def visit_titles(self) -> dict[str, str]:
        """By the visits' ids."""
        return {
            visit.id: f"Visit {number}: {visit.date or visit.name}" for number, visit in enumerate(self.work.visits, 1)
        }

    def show_visit(self, visit_id: str) -> None:
        self.set(_wanted_id=visit_id, stroke=None, doubt=None, _hint="")

    def step_visit(self, steps: int) -> None:
        visits = self.work.visits
        self.show_visit(visits[(visits.index(self.visit) + steps) % len(visits)].id)

    @property
    def labelling(self) -> Labelling:
        """With the stroke under way."""
        return self.visit.labelling if self.stroke is None else self.stroke.shown

    @property
    def scan(self) -> Scan | None:
        visit = self.visit
        kept = None if visit.greys or self.work.result is None else self.work.result.scan
        return self._latest["scan"].of((visit.id, visit.greys, kept), lambda: scan_of(self.work, visit))

    @property
    def listed(self) -> dict[int, ListedLabel]:
        return label_list.listed_labels(self.visit.labelling.unedited)

    @property
    def inks(self) -> dict[int, tuple[Ink, Ink]]:
        """For the inside and the border of each label."""

        def of(entry: ListedLabel) -> tuple[Ink, Ink]:
            inside, border = (self.fill, 1) if entry.is_deep or entry.label == self.brush.label else (0, FAINT)
            return (*entry.colour, round(255 * inside)), (*entry.colour, round(255 * border))

        key = self.visit.labelling.unedited, self.fill, self.brush.label
        return self._latest["inks"].of(key, lambda: {label: of(entry) for label, entry in self.listed.items()})

    def step_fill(self, steps: int) -> None:
        self.set(fill=float(np.clip(self.fill + steps * FILL_STEP, 0, 1)), shows_labels=True)

    @property
    def exposure(self) -> Exposure:
        unedited = self.visit.labelling.unedited
        return self._latest["exposure"].of(
            (self.scan, unedited), lambda: Exposure.of(self.scan, unedited, self.navigation.head)
        )

    def window_of(self, exposure: Exposure) -> tuple[float, float]:
        """The grey values that are black and white. All visits share the user's change of them."""
        dark, bright = exposure.usual_window
        return dark + self._window[0] * (bright - dark), dark + self._window[1] * (bright - dark)

    def window_text(self, exposure: Exposure) -> str:
        return "No scan" if exposure.scan is None else window_words(*self.window_of(exposure))

    def change_window(self, wider: float, darker: float) -> None:
        """By shares of the window's width."""
        dark, bright = self._window
        level = (dark + bright) / 2 + darker * (bright - dark)
        half = (bright - dark) / 2 * np.exp(wider)
        self._window = level - half, level + half
        self.redrawn.emit()

    def reset_window(self) -> None:
        self.set(_window=USUAL_WINDOW)

    # Against another visit

    @property
    def other(self) -> Visit | None:
        """The one that the visit on show is held against: at first the earliest."""
        others = [visit for visit in self.work.visits if visit is not self.visit]
        return next((visit for visit in others if visit.id == self._other_id), next(iter(others), None))

    @property
    def other_is_earlier(self) -> bool:
        return self.other in self.work.visits[: self.work.visits.index(self.visit)]

    @property
    def other_exposure(self) -> Exposure:
        visit, other = self.visit, self.other
        assert other is not None
        key = other, self.navigation.head, visit.id
        return self._latest["other"].of(key, lambda: comparing.seen_from(self.work, visit, other))

    @property
    def comparisons(self) -> dict[tuple[Comparison, str], str]:
        """Those on offer, each with the other visit's id. Only registered scans have a difference."""
        titles: dict[tuple[Comparison, str], str] = {("alone", ""): COMPARISONS["alone"]}
        for kind in ("beside", "difference"):
            for number, other in enumerate(self.work.visits, 1):
                is_registered = comparing.alignment_between(self.work, self.visit, other) is not None
                if other is not self.visit and (kind == "beside" or is_registered):
                    titles[kind, other.id] = f"{COMPARISONS[kind]} visit {number}"
        return titles

    @property
    def comparison(self) -> Comparison:
        is_offered = self.available and self.other and (self._comparison, self.other.id) in self.comparisons
        return self._comparison if is_offered else "alone"

    def compare(self, kind: Comparison, other_id: str = "") -> None:
        # A change shows just where the outlines lie.
        shows_labels = kind != "difference" and (self.shows_labels or self._comparison == "difference")
        self.set(_comparison=kind, _other_id=other_id or self._other_id, shows_labels=shows_labels)

    def difference(self, cut: GreyCut, section: Section) -> np.ndarray:
        """The colours to lie over this `cut` of the visit on show."""
        other = self.other_exposure
        assert other.scan is not None
        shown = cut, self.exposure.usual_window[1]
        against = GreyCut.of(other.scan, section, cut.step), other.usual_window[1]
        earlier, later = (against, shown) if self.other_is_earlier else (shown, against)
        return difference.difference_picture(earlier[0], later[0], (earlier[1], later[1]), section.pitch)

    def flip(self) -> None:
        if (other := self.other) is not None:
            self._other_id = self.visit.id
            self.show_visit(other.id)

    # Where the user is

    @property
    def navigation(self) -> Navigation:
        visit = self.visit
        unedited = visit.labelling.unedited
        registered = [*self.work.result.alignments] if self.work.result is not None else []
        key = unedited, visit.reading, registered
        head = self._latest["head"].of(key, lambda: comparing.head_of(self.work, visit))
        if self._navigation is None:
            self._navigation = Navigation.of(head, unedited.volume)
        elif self._navigation.head is not head:
            self._navigation = self._navigation.in_another(head, unedited.volume)
        return self._navigation

    def navigate(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._hint = ""
        self.redrawn.emit()

    def section(self, plane: Plane, size: tuple[int, int]) -> Section:
        return self.navigation.section(plane, size, radiological=self.radiological)

    def caption(self, plane: Plane, *, in_full: bool) -> str:
        """The slice's place is told from the middle of the deep structures, so that it is the same at every visit."""
        if not in_full:
            return plane.name
        navigation = self.navigation
        depth = navigation.axes(plane)[2] @ (navigation.point - navigation.head.middle)
        return f"{plane.name}\n{AXIS_LETTERS[plane.through][int(depth < 0)]} {abs(depth):.1f} mm"

    def turn(self, orientation: str) -> None:
        self.set(_navigation=self.navigation.turned(orientation))

    def toggle_enlarged(self, plane: Plane) -> None:
        self.set(enlarged=None if self.enlarged else plane)

    def reset_views(self) -> None:
        self.set(_navigation=self.navigation.fitted(), _window=USUAL_WINDOW, enlarged=None)

    def go_to_label(self, label: int) -> None:
        """It becomes the active one."""
        census = self.labelling.volume.census
        for centroid in census.centroids[census.labels == label]:
            self._navigation = self.navigation.moved_to(centroid)
        self.set(brush=replace(self.brush, label=label), doubt=None, _hint="")

    def label_at(self, point: np.ndarray) -> ListedLabel | None:
        return self.listed.get(int(labels_under(self.labelling.volume, point[None])[0]))

    def readout(self) -> str:
        if self._hint:
            return self._hint
        if self.comparison == "difference" and self.tool == "crosshair":
            return difference.KEY
        active = self.listed[self.brush.label].name.text
        if self.tool == "brush":
            return f"Drag to paint the {active}, and right-drag to erase it. Ctrl+click takes another label."
        if self.tool == "eraser":
            return f"Drag to erase the {active}. Ctrl+click takes another label."
        point = self.navigation.point
        under = self.label_at(point)
        parts = [under.name.title if under else "No label"]
        if self.scan is not None:
            parts.append(f"grey value {grey_words(self.scan.at(point[None])[0])}")
        return ", ".join([*parts, "at ({:.1f}, {:.1f}, {:.1f}) mm".format(*point)])

    # What the result says

    @property
    def qualities(self) -> dict[int, LabelQuality]:
        key = self.work.result, self.visit.id, self.visit.labelling.unedited
        return self._latest["qualities"].of(key, lambda: label_list.qualities_of(self.work.result, self.visit))

    @property
    def awaiting_judgement(self) -> frozenset[int]:
        key = self.work.result, self.visit
        return self._latest["awaiting"].of(key, lambda: frozenset(label_list.changed_since(*key)))

    @property
    def doubts(self) -> list[Doubt]:
        key = self.work.result, self.visit.id, self.visit.labelling.unedited
        return self._latest["doubts"].of(key, lambda: label_list.worst_first(self.listed, self.qualities))

    def doubtful_circles(self, section: Section) -> list[tuple[np.ndarray, float]]:
        """The centre of each of the active label's places in this slice, and the radius of its ring in pixels."""
        circles = []
        for doubt in self.doubts if self.shows_labels else ():
            if doubt.listed.label != self.brush.label:
                continue
            centre = np.array(doubt.place.position)
            radius = np.cbrt(750 * doubt.place.millilitres / np.pi)
            if abs(section.depth_of(centre)) <= max(radius, self.navigation.thickness(section.normal)):
                circles.append((centre, float(radius + RING_MARGIN) / section.pitch))
        return circles

    def go_to_doubt(self, doubt: Doubt) -> None:
        navigation = self.navigation.close_to(np.array(doubt.place.position))
        brush = replace(self.brush, label=doubt.listed.label)
        self._seen.add(doubt)
        self.set(_navigation=navigation, brush=brush, doubt=doubt, shows_labels=True, _hint="")

    def next_doubt(self) -> None:
        """If a correction has settled the last one, it is the worst that has not been looked at."""
        if self.doubt in self.doubts:
            self.go_to_doubt(self.doubts[(self.doubts.index(self.doubt) + 1) % len(self.doubts)])
        else:
            self.go_to_doubt(next((doubt for doubt in self.doubts if doubt not in self._seen), self.doubts[0]))

    # Correcting

    def set_brush(self, **changes: Any) -> None:
        self.set(brush=replace(self.brush, **changes), _hint="")

    def step_label(self, steps: int) -> None:
        labels = list(self.listed)
        self.set_brush(label=labels[(labels.index(self.brush.label) + steps) % len(labels)])

    def take_label_at(self, point: np.ndarray) -> None:
        if (under := self.label_at(point)) is not None:
            self.set_brush(label=under.label)

    def press(self, section: Section, point: np.ndarray, *, erasing: bool) -> None:
        self.brush = self.brush.for_side_of(self.visit.labelling, point)
        self.stroke = Stroke(self.visit.labelling, self.brush, erasing=erasing)
        self.touched.emit()
        self.stroke.reach(point, section.normal)
        self.set(shows_labels=True, _hint="")

    def drag(self, section: Section, point: np.ndarray) -> None:
        if self.stroke is not None:
            self.stroke.reach(point, section.normal)
            self.redrawn.emit()

    def release(self) -> None:
        if (stroke := self.stroke) is None:
            return
        self.stroke = None
        name = self.listed[stroke.brush.label].name.text
        if (labelling := stroke.finished()) is not stroke.before:
            self._relabel(f"{'erase' if stroke.erasing else 'paint'} the {name}", labelling)
            return
        if stroke.erasing:
            self.set(_hint=f"Nothing changed: only the active label, the {name}, is erased. Ctrl+click takes another.")
        elif stroke.brush.over != "all":
            self.set(_hint="Nothing changed: the brush met nothing that it may paint over.")
        self.touched.emit()

    def discard_corrections(self) -> None:
        """Of the visit on show. No undo reaches back to those that a project was opened with."""
        self._relabel("discard the corrections", self.visit.labelling.unedited)

    def _relabel(self, text: str, labelling: Labelling) -> None:
        work = self.work.with_visits({self.visit.id: replace(self.visit, labelling=labelling)})
        self._document.edit("patient", text, work)

    def saved_state(self) -> dict[str, Any]:
        if not self.available or self._navigation is None:
            return {}
        navigation = self.navigation
        return {"visit": self.visit.id, "point": navigation.point.tolist(), "orientation": navigation.orientation}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self.available and saved.get("orientation") in ORIENTATIONS:
            self._wanted_id = saved["visit"]
            self.set(_navigation=self.navigation.turned(saved["orientation"]).moved_to(np.array(saved["point"])))
