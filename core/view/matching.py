"""The matching page's model: the match on show, and the user's place in it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from homolog.core.analysis.matching import explore
from homolog.core.analysis.matching.explore import Spot
from homolog.core.analysis.matching.result import Match
from homolog.core.anatomy.scans import Scan
from homolog.core.geometry.surface import lengths
from homolog.core.project.project import Project
from homolog.core.project.structures import structure_title
from homolog.core.report import wording
from homolog.core.report.headlines import match_finding
from homolog.core.view.document import Document
from homolog.core.view.viewing import Headline, Viewing
from homolog.core.viz import colouring
from homolog.core.viz.arrangements import Morph, beside_rival, side_by_side, with_lines
from homolog.core.viz.colouring import Colouring
from homolog.core.viz.latent import LatentChoices
from homolog.core.viz.layers import Outline, ScanLayer, Scene
from homolog.core.viz.match_scans import all_outlines, scans_of
from homolog.core.viz.memo import Latest
from homolog.core.viz.palette import ink

# A place on a scan counts as on the surface within this share of the root of its area: 3 mm on a hippocampus.
NEAR = 0.07
MORPH_STEPS = 200


class MatchView(Viewing):
    def __init__(self, document: Document) -> None:
        self.project = Project()
        self.result: Match | None = None
        self.colouring = colouring.plain([])
        self._latest: dict[object, Latest] = defaultdict(Latest)
        super().__init__(document)

    def _start(self) -> None:
        super()._start()
        self.mode = "region"
        self.arrangement = "apart"
        self.morph = 0.0
        self.spots: dict[int, Spot] = {}
        self.selection: np.ndarray | None = None
        # The input that the tree has marked, and those whose scans are shown.
        self.chosen = 0
        self.first_scan: int | None = None
        self.second_scan: int | None = None
        self.outlines = "all"
        self.rival: tuple[str, Match] | None = None
        self.latent = LatentChoices()
        self._latest.clear()

    @property
    def slot(self) -> int:
        return self.document.workbook.shown

    def edit(self, text: str, project: Project, gesture: object = None) -> None:
        self.document.edit(self.slot, text, project, gesture)

    def _follow(self) -> None:
        """A result is shown only on the inputs that it was made from."""
        project = self.document.workbook.matches[self.slot]
        if project is self.project:
            return
        before = self.result
        if [shape.surface for shape in project.shapes] != [shape.surface for shape in self.project.shapes]:
            self.points = {}
            self.rival = None
            self.slicing = replace(self.slicing, pan=np.zeros(3))
        self.project = project
        self.result = project.result if project.same_shapes else None
        self.chosen = min(self.chosen, max(len(project.views) - 1, 0))
        if self.result is None or before is None or self.result.clustering.model is not before.clustering.model:
            self.spots = {}
            self.selection = None
            self.sample = None
        if self.result is not None:
            self.mode = self.mode if self.mode in colouring.modes(self.result) else "region"
            self.sample = None if self.sample is None else min(self.sample, len(self.result.samples) - 1)
        self.redraw()
        self.changed.emit()

    def headline(self) -> Headline:
        project = self.project
        title = structure_title(project)
        if project.out_of_date:
            return Headline(title or "Match", "stale", "An input or a setting has changed. Press Run to match again.")
        if self.result is None:
            advice = ("Add label volumes, meshes or tables.", "Add a second shape to match it to.")
            wanting = not project.views or len(project.shapes) == 1
            return Headline(title or "Match", "ready", advice[len(project.views)] if wanting else "Press Run to match.")
        finding = self._latest["finding"].of(self.result, partial(match_finding, self.result))
        finding = f"{title}: {finding}" if title else finding[:1].upper() + finding[1:]
        stopped = "" if self.result.finished else " The run was stopped early; Continue finishes it."
        return Headline(finding, self.result.verdict.level, self.result.verdict.reason + stopped)

    @property
    def subject_matter(self) -> str:
        return structure_title(self.project)

    def readout(self) -> str:
        if self.result is not None and self.rival is not None:
            return " ".join(
                self._latest["rival"].of(
                    (self.rival, self.result), partial(explore.compare, self.rival[1], self.result)
                )
            )
        if self.result is not None and self.spots:
            return wording.describe_pick(self.result, self.spots)
        hints = {
            "pick": "Click a point to see its counterparts." if self.result else "",
            "select": "Brush a surface, or draw round points in the plot.",
            "landmark": "Click the same place on each shape or its outline, and run again. Drag one to move it.",
        }
        return hints[self.tool]

    def _scene(self) -> Scene:
        self.colouring = self._colouring()
        scene = self._arranged().coloured(self.colouring)
        if self.result is not None and self.rival is not None:
            return beside_rival(scene, *self.rival, self.mode)
        # Landmarks may be newer than the result.
        layers = zip(scene.surfaces, self.project.shapes, strict=False)
        spots = {} if self.arrangement == "morph" else self.spots
        marked = (replace(layer, shape=shape, spot=spots.get(index)) for index, (layer, shape) in enumerate(layers))
        return replace(scene, surfaces=tuple(marked), scans=self._scans(), sample=self.sample)

    def _colouring(self) -> Colouring:
        result = self.result
        if result is None:
            return self._latest["colours"].of(self.project, partial(colouring.plain, self.project.shapes))
        sample = self.sample if self.mode == "region" else None
        point = next((spot.point for spot in self.spots.values()), None) if self.mode == "together" else None
        key = result, self.mode, sample, point
        colours = self._latest["colours"].of(key, partial(colouring.colouring, *key))
        return colours if self.selection is None else colouring.highlighted(result, colours, self.selection)

    def _arranged(self) -> Scene:
        result = self.result
        shapes = self.project.shapes
        latest = self._latest["arranged"]
        key = [(shape.surface, shape.name) for shape in shapes], result and result.movements
        if result is None or not shapes or self.arrangement == "apart" or self.rival:
            return latest.of(key, partial(side_by_side, shapes, result if shapes else None))
        if self.arrangement == "lines":
            return latest.of((key, self.viewpoint.fitted_to), partial(with_lines, result, self.viewpoint.fitted_to))
        morph = self._latest["morph"].of(key, partial(Morph, result))
        return latest.of((morph, self.morph), partial(morph.at, self.morph))

    @property
    def scans(self) -> dict[int, Scan]:
        key = [shape.scan for shape in self.project.shapes], self.project.visits
        return self._latest["scans"].of(key, partial(scans_of, self.project))

    @property
    def layouts(self) -> list[str]:
        if len(self.scans) > 1 and self.rival is None:
            return [*super().layouts, "pair"]
        return super().layouts

    def _scans(self) -> tuple[ScanLayer, ...]:
        if not (available := list(self.scans)):
            return ()
        first = self.first_scan if self.first_scan in available else available[0]
        others = [index for index in available if index != first]
        second = self.second_scan if self.second_scan in others else others[-1] if others else None
        shown = [first, second] if self.layout == "pair" else [first]
        return tuple(self._scan_layer(index) for index in shown if index is not None)

    def _scan_layer(self, index: int) -> ScanLayer:
        result = self.result
        shape = self.project.shapes[index]
        outlines: tuple[Outline, ...] = ()
        if self.outlines == "all" and result is not None:
            key = result.movements, [compared.name for compared in result.shapes]
            outlines = self._latest["outlines", index].of(key, partial(all_outlines, result, index))
        elif self.outlines == "own" and result is not None:
            outlines = (Outline(shape.surface, self.colouring.colours[index]),)
        elif self.outlines != "none":
            outlines = (Outline(shape.surface, ink(index), shape.name),)
        caption = wording.pick_caption(result, self.spots, index) if result and self.spots else ""
        point = self.points.get(index, shape.surface.centre)
        if index not in self.points and result is not None and self.mode == "change":
            point = self._latest["peak", index].of(result.movements, partial(explore.peak_of_change, result, index))
        return ScanLayer(index, shape, self.scans[index], outlines, point, self.spots.get(index), caption)

    def show_chain(self, chain: int) -> None:
        if self.result is not None and chain != self.result.labels.chain:
            relabelled = self.result.relabelled(replace(self.result.labels, chain=chain))
            self.document.put(self.slot, self.project.with_result(relabelled))

    @property
    def sample_count(self) -> int:
        return 0 if self.result is None else len(self.result.samples)

    @property
    def sample_text(self) -> str:
        is_warming_up = self.result is not None and not self.result.clustering.chains[0].kept
        return "Warming up" if is_warming_up else super().sample_text

    def pick(self, view: int, vertex: int) -> None:
        if self.result is not None:
            spots = explore.pick(self.result, view, vertex)
            self.set(spots=spots, points={index: spot.position for index, spot in spots.items()})
        elif self.project.shapes:
            self.set(points=self.points | {view: self.project.shapes[view].surface.vertices[vertex]})

    def find_region(self, region: int) -> None:
        if self.result is not None and (heart := explore.heart_of_region(self.result, region)):
            self.pick(*heart)

    def click_surface(self, layer: int, vertex: int) -> None:
        if self.rival is None:
            self.pick(layer, vertex)

    def _vertex_near(self, index: int, point: np.ndarray) -> int | None:
        surface = self.project.shapes[index].surface
        distances = lengths(surface.vertices - point)
        return int(distances.argmin()) if distances.min() <= NEAR * surface.size else None

    def move_crosshair(self, layer: ScanLayer, point: np.ndarray) -> None:
        """The other scans follow through the match. Near the surface, its closest point is picked."""
        self.go_to(layer.index, point)

    def go_to(self, index: int, point: np.ndarray) -> None:
        result = self.result
        if result is None:
            self.set(points=self.points | {index: point})
            return
        linked = {other: explore.counterpart(result, index, other, point) for other in self.scans if other != index}
        vertex = self._vertex_near(index, point)
        self.set(points=linked | {index: point}, spots={} if vertex is None else explore.pick(result, index, vertex))

    def place_landmark(self, index: int, point: np.ndarray, name: str | None, gesture: object) -> str | None:
        """A landmark ties two surfaces together, so it goes to the closest place on its own."""
        if self.rival is not None or (vertex := self._vertex_near(index, point)) is None:
            return name
        place = self.project.shapes[index].surface.vertices[vertex]
        before = self.project.shapes[index].landmarks
        self.edit(
            "move landmark" if name else "place landmark", self.project.with_landmark(index, place, name), gesture
        )
        return name or next(iter(self.project.shapes[index].landmarks.keys() - before.keys()))

    def select(self, points: np.ndarray | None) -> None:
        self.set(selection=points if points is not None and points.any() else None)

    def brush(self, layer: int, vertex: int, millimetres: float) -> None:
        if self.result is not None and self.rival is None:
            near = explore.points_near(self.result, layer, vertex, millimetres / self.result.shapes[layer].surface.size)
            self.select(near if self.selection is None else near | self.selection)

    def clear_marks(self) -> None:
        self.set(spots={}, selection=None)

    def saved_state(self) -> dict[str, Any]:
        saved = super().saved_state()
        picked = next(([view, spot.vertex] for view, spot in self.spots.items()), None)
        saved["state"] = {"mode": self.mode, "sample": self.sample, "picked": picked, "selection": self.selection}
        saved["viewer"] |= {"arrangement": self.arrangement, "morph": round(self.morph * MORPH_STEPS)}
        saved["slices"] |= {"shape": self.first_scan, "second": self.second_scan, "outlines": self.outlines}
        return saved | {"scatter": asdict(self.latent)}

    def restore_state(self, saved: dict[str, Any]) -> None:
        if self.result is not None and (state := saved.get("state")):
            self.mode = state["mode"]
            self.sample = state["sample"]
            self.selection = state["selection"]
            if state["picked"]:
                self.pick(*state["picked"])
        viewer = saved.get("viewer", {})
        self.arrangement = viewer.get("arrangement", "apart")
        self.morph = viewer.get("morph", 0) / MORPH_STEPS
        slices = saved.get("slices", {})
        self.first_scan = slices.get("shape")
        self.second_scan = slices.get("second")
        self.outlines = slices.get("outlines", "all")
        self.latent = LatentChoices.restored(saved.get("scatter", {}))
        super().restore_state(saved)
