"""The segmenting page's model: a network's outline beside the mended one."""

from __future__ import annotations

from dataclasses import replace

from homolog.core.project.workbook import SegmentWork
from homolog.core.view.document import Document
from homolog.core.view.viewing import Headline, Viewing
from homolog.core.viz.layers import Scene
from homolog.core.viz.segmentation_views import segmentation_scene


class SegmentView(Viewing):
    def __init__(self, document: Document) -> None:
        self.work = SegmentWork()
        super().__init__(document)

    def _follow(self) -> None:
        work = self.document.workbook.segmenting
        if work is not self.work:
            if work.probabilities is not self.work.probabilities:
                self.points = {}
                self.slicing = self.slicing.reset()
            self.work = work
            self.redraw()
            self.changed.emit()

    def headline(self) -> Headline:
        work = self.work
        if work.found is not None:
            before, after = (layer.surface.volume / 1000 for layer in segmentation_scene(work).surfaces)
            finding = f"{work.name}: {after:.2f} ml after mending, {before:.2f} ml before"
            return Headline(finding, work.found.verdict.level, work.found.verdict.reason)
        if work.probabilities is None:
            advice = "Open a scan and run a network on it, or load any network's probability map."
        else:
            advice = (
                "Press Run to mend the outline."
                if work.prior
                else "Choose its structure in the atlas or in a saved study."
            )
        return Headline(work.name or "Segment a scan", "ready", advice)

    def _scene(self) -> Scene:
        scene = segmentation_scene(self.work)
        scans = tuple(replace(layer, point=self.points.get(0, layer.point)) for layer in scene.scans)
        return replace(scene, scans=scans)
