"""The segmentation workspace: from a scan or a probability map to a shape that can be matched."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QGroupBox, QInputDialog, QPushButton, QWidget

from homolog.app.gui.jobs import Steps
from homolog.app.gui.opening import load_3d
from homolog.app.gui.workspace import Workspace
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.cropping import scan_around
from homolog.core.geometry.volume import Volume
from homolog.core.io.atomic import check_targets
from homolog.core.io.load import read_volume
from homolog.core.progress import Progress
from homolog.core.project.file import saved
from homolog.core.report.segmentation_export import export_segmentation
from homolog.core.segmentation import extra
from homolog.core.segmentation.evidence import checked, read_probabilities
from homolog.core.segmentation.refine import Segmentation, segment
from homolog.core.viz.segmentation_views import outlines
from homolog.widgets.parts import button, column, holding, label
from homolog.widgets.views.outline_viewer import OutlineViewer


class SegmentWindow(Workspace):
    accepted = pyqtSignal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__("Segment a scan", "Fit quality", parent)
        self.scan: Volume | None = None
        self.probabilities: Volume | None = None
        self.prior: Cohort | None = None
        self.found: Segmentation | None = None
        self.viewer = OutlineViewer()
        self._name = ""
        self.buttons: dict[str, QPushButton] = {}
        self._chosen = {step: label(quiet=True) for step in ("scan", "map", "prior", "result")}
        groups = (
            self._group("1. Scan", "scan", {"Open scan…": self.open_scan}),
            self._group(
                "2. Probabilities",
                "map",
                {"Run a network…": self.run_network, "Load a map…": self.load_map, "Train a network…": self.train},
            ),
            self._group("3. Shape prior", "prior", {"Open cohort…": self.open_prior, "Fit": self.fit}),
            self._group(
                "4. Result",
                "result",
                {
                    "Accept as a shape": self.accept,
                    "Export mask…": partial(self._export, ".nii.gz"),
                    "Export surface…": partial(self._export, ".vtp"),
                },
            ),
        )
        self.buttons["Cancel"] = button("Cancel", self.cancel)
        self._lay_out(holding(column(*groups, None, self.buttons["Cancel"], margin=6)), self.viewer)

    def _group(self, title: str, step: str, actions: dict[str, Callable[[], None]]) -> QGroupBox:
        made = {text.rstrip("…"): button(text, act) for text, act in actions.items()}
        box = QGroupBox(title)
        self.buttons |= made
        box.setLayout(column(*made.values(), self._chosen[step], margin=6))
        return box

    def refresh(self) -> None:
        needs: dict[str, object] = {"Run a network": self.scan, "Fit": self.probabilities and self.prior}
        needs |= dict.fromkeys(("Accept as a shape", "Export mask", "Export surface"), self.found)
        for title, widget in self.buttons.items():
            widget.setEnabled(self.running == (title == "Cancel") and bool(needs.get(title, True)))
        self._chosen["result"].setText(self.found.describe() if self.found else "")
        if self.running:
            self.banner.announce("running", "A cancelled training resumes when it is started again.")
        elif self.found is not None:
            self.banner.announce(self.found.verdict.level, self.found.verdict.reason)
        elif self.probabilities is None:
            self.banner.announce("ready", "Open a scan and run a network on it, or load any network's probability map.")
        else:
            self.banner.announce("ready", "Press Fit." if self.prior else "Open a saved cohort of this structure.")

    def _with_file(self, title: str, kinds: str, steps: Callable[[Path], Steps]) -> None:
        for path in self.places.choose_files(title, kinds, one=True):
            self.jobs.start(steps(path))

    def open_scan(self) -> None:
        def steps(path: Path) -> Steps:
            scan = yield from self._long(lambda _: read_volume(path))
            if self._may_discard():
                # A map belongs to the scan that it was made from.
                self.scan = scan
                self.probabilities = None
                self._name = scan.name
                self._chosen["scan"].setText(path.name)
                self._chosen["map"].clear()
                self.release()
                self.refresh()

        self._with_file("The scan", "", steps)

    def _take_map(self, source: str, make: Callable[[], Volume]) -> Steps:
        probabilities = yield from self._long(lambda _: make())
        if self._may_discard():
            yield from self._show(probabilities, None)
            self._chosen["map"].setText(source)
            self._name = self._name if self.scan else probabilities.name

    def load_map(self) -> None:
        self._with_file(
            "The probability map", "", lambda path: self._take_map(path.name, partial(read_probabilities, path))
        )

    def run_network(self) -> None:
        def predict(path: Path) -> Volume:
            extra.require_networks()
            from homolog.core.segmentation.network import read_network

            assert self.scan is not None
            return checked(read_network(path)[0].probabilities(self.scan, self._name), self._name)

        self._with_file("The network", "*.pt", lambda path: self._take_map(path.name, partial(predict, path)))

    def train(self) -> None:
        def work(table: Path, out: Path, structure: str, count: int, progress: Progress) -> float:
            from homolog.core.segmentation.training import train

            return train(table, out, structure or None, count, 0, progress).dice

        def steps() -> Steps:
            extra.require_networks()
            for table in self.places.choose_files("A table with the columns image and file", one=True):
                structure, given = QInputDialog.getText(
                    self, "Train a network", "The label, if the volumes have several"
                )
                count, given = (
                    QInputDialog.getInt(self, "Train a network", "Steps", extra.STEPS, 1) if given else (0, False)
                )
                if given and (out := self.places.choose_target("Save the network", "network.pt")):
                    dice = yield from self._long(partial(work, table, out, structure, count))
                    self.message.setText(f"Wrote {out.name}. Dice {dice:.3f} on the people held out.")

        self.jobs.start(steps())

    def open_prior(self) -> None:
        def steps(path: Path) -> Steps:
            self.prior = prior = yield from self._long(lambda _: saved(path, Cohort))
            self._chosen["prior"].setText(f"{path.name}, {len(prior.ids)} subjects")
            self.refresh()

        self._with_file("A saved cohort", "*.homolog", steps)

    def fit(self) -> None:
        def steps(probabilities: Volume, prior: Cohort) -> Steps:
            found = yield from self._long(
                lambda progress: segment(probabilities, prior, name=self._name, progress=progress)
            )
            yield from self._show(probabilities, found)

        if self.probabilities and self.prior:
            self.jobs.start(steps(self.probabilities, self.prior))

    def _show(self, probabilities: Volume, found: Segmentation | None) -> Steps:
        yield from self._long(lambda _: load_3d())
        drawn = yield from self._long(lambda _: outlines(probabilities, found, self.scan))
        self.probabilities = probabilities
        self.found = found
        self.unsaved = found is not None
        self.viewer.show_outlines(drawn)
        self.refresh()

    def accept(self) -> None:
        if self.found is not None:
            shape = self.found.shape
            self.accepted.emit(replace(shape, scan=scan_around(shape, self.scan, self._name) if self.scan else None))
            self.unsaved = False
            self.message.setText(f"{shape.name} is now among the inputs of the main window.")

    def _export(self, ending: str) -> None:
        def steps(found: Segmentation, path: Path) -> Steps:
            yield partial(check_targets, [path], overwrite=True, sources=self.scan.sources if self.scan else ())
            yield partial(export_segmentation, found, path, overwrite=True)
            self.unsaved &= found is not self.found
            self.message.setText(f"Wrote {path.name}")

        if (found := self.found) and (path := self.places.choose_target("Export", f"{self._name}_label{ending}")):
            self.jobs.start(steps(found, path))

    def release(self) -> None:
        self.found = None
        self.unsaved = False
        self.viewer.clear()
