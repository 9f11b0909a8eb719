"""The segmenting page: from a scan or a probability map to a shape that can be matched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QInputDialog, QPushButton, QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_one
from homolog.app.gui.pages.page import Page
from homolog.app.gui.readying import ready_segmenting
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.study.result import Cohort
from homolog.core.anatomy.structure_names import EVERY_DEEP
from homolog.core.anatomy.visit import Visit
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import file_name
from homolog.core.io.load import read_volume
from homolog.core.labelling import extra
from homolog.core.labelling.evidence import checked, looks_like_map, read_probabilities
from homolog.core.project.file import open_study
from homolog.core.project.workbook import SegmentWork, Slot
from homolog.core.report.segmentation_export import export_segmentation
from homolog.core.view.segmenting import SegmentView
from homolog.widgets.dialogs import ask
from homolog.widgets.panels.start import Prompt
from homolog.widgets.parts import button, column, explained, heading, holding, label, row, scrolling

EMPTY = "Drop a scan here, or a probability map from any network."
USE_IT = "Use it"
OPEN_ANOTHER = "Open another…"


class SegmentPage(Page):
    topic = "segment"

    def __init__(self, shell: Shell) -> None:
        self.view = SegmentView(shell.document)
        super().__init__(shell, self.view)
        self._prompt = Prompt(EMPTY, button("Open a scan or a map…", self.browse))
        self.stand_ins = [self._prompt]
        self.buttons: dict[str, QPushButton] = {}
        self._captions = {step: label(quiet=True) for step in ("scan", "map", "prior", "result")}
        steps = (
            self._step("1  The scan", "scan", {"Open scan…": self._open_scan}),
            self._step(
                "2  A network's outline",
                "map",
                {"Run a network…": self._run_network, "Load a map…": self._load_map, "Train…": self._train},
            ),
            self._step(
                "3  Mend it with usual shapes",
                "prior",
                {"Atlas…": self._choose_atlas, "Open study…": self._open_prior, "Mend": self.fit},
            ),
            self._step(
                "4  The result",
                "result",
                {
                    "Add to the match": self._accept,
                    "Export mask…": partial(self._export, ".nii.gz"),
                    "Export surface…": partial(self._export, ".vtp"),
                },
            ),
        )
        self.side = explained(scrolling(holding(column(*steps, None, margin=4))), "segment")
        self.view.changed.connect(self._refresh)
        shell.tasks.changed.connect(self._refresh)
        self._refresh()

    @property
    def judged(self) -> str:
        return "Fit quality"

    @property
    def slot(self) -> Slot:
        return "segmenting"

    def stand_in(self) -> QWidget | None:
        return None if self.view.scene.scans else self._prompt

    def handlers(self) -> dict[str, Handler]:
        return {
            "Add files": Handler(self.browse),
            "Run": Handler(self.fit, lambda: self.view.work.probabilities and self.view.work.prior),
            "Export": Handler(partial(self._export, ".nii.gz"), lambda: self.view.work.found),
        }

    def _step(self, title: str, step: str, actions: dict[str, Callable[[], None]]) -> QWidget:
        made = {text.rstrip("…"): button(text, act) for text, act in actions.items()}
        self.buttons |= made
        return holding(column(heading(title), row(*made.values(), None), self._captions[step], margin=8))

    def _refresh(self) -> None:
        work = self.view.work
        needs: dict[str, object] = {"Run a network": work.scan, "Mend": work.probabilities and work.prior}
        needs |= dict.fromkeys(("Add to the match", "Export mask", "Export surface"), work.found)
        for title, widget in self.buttons.items():
            widget.setEnabled(not self.running and bool(needs.get(title, True)))
        for step, caption in self._captions.items():
            caption.setText(work.captions.get(step, ""))
        self._captions["result"].setText(work.found.describe() if work.found else "")

    def _change(self, text: str, make: Callable[[SegmentWork, Progress], SegmentWork], *, by_user: bool = True) -> None:
        """An edit that is worked out in the background, with its scene."""

        def work(before: SegmentWork, progress: Progress) -> SegmentWork:
            return ready_segmenting(make(before, progress))

        def steps() -> Steps:
            after = yield from self.shell.tasks.long(self.slot, "Segmenting", partial(work, self.view.work))
            self.shell.document.edit(self.slot, text, after) if by_user else self.shell.document.put(self.slot, after)

        self.shell.tasks.start(steps())

    def _choose(self, title: str, kinds: str = "") -> list[Path]:
        return self.shell.places.choose_files(title, kinds, one=True)

    def browse(self) -> None:
        self.take(self._choose("A scan, or a probability map"))

    def take(self, paths: Sequence[Path]) -> None:
        def make(work: SegmentWork, _: Progress) -> SegmentWork:
            volumes = {path: read_volume(path) for path in paths}
            for path, volume in sorted(volumes.items(), key=lambda item: looks_like_map(item[1])):
                work = (
                    work.with_map(checked(volume, path), path.name)
                    if looks_like_map(volume)
                    else work.with_scan(volume, path.name)
                )
            return work

        if paths:
            self._change("open files", make)

    def _open_scan(self) -> None:
        if paths := self._choose("The scan"):
            self._change("open a scan", lambda work, _: work.with_scan(read_volume(paths[0]), paths[0].name))

    def _load_map(self) -> None:
        if paths := self._choose("The probability map"):
            self._change("load a map", lambda work, _: work.with_map(read_probabilities(paths[0]), paths[0].name))

    def _run_network(self) -> None:
        def make(path: Path, work: SegmentWork, _: Progress) -> SegmentWork:
            extra.require_networks()
            from homolog.core.labelling.network import read_network

            assert work.scan is not None
            return work.with_map(
                checked(read_network(path)[0].probabilities(work.scan, work.name), work.name), path.name
            )

        for path in self._choose("The network", "*.pt"):
            self._change("run a network", partial(make, path))

    def _choose_atlas(self) -> None:
        names = {name.title: name for name in EVERY_DEEP}
        title, agreed = QInputDialog.getItem(self.shell.parent, "Atlas", "Its structure", list(names), editable=False)
        if agreed:
            self._change("choose the atlas", lambda work, _: work.with_atlas(names[title]))

    def _open_prior(self) -> None:
        def choose(cohort: Cohort, caption: str) -> None:
            if cohort.several:
                titles = [structure.name.title for structure in cohort.structures]
                title, agreed = QInputDialog.getItem(
                    self.shell.parent, "Prior", "Its structure", titles, editable=False
                )
                if not agreed:
                    return
                cohort = cohort[title]
                caption += f", {title.lower()}"
            self._change("choose a study", lambda work, _: work.with_prior(cohort, caption))

        def from_file(path: Path) -> Steps:
            choose((yield partial(open_study, path)), path.name)

        # The study of this very project needs no file.
        if (cohort := self.shell.document.workbook.study.cohort) is not None:
            answer = ask(self.shell.parent, "This project has a study of its own.", USE_IT, OPEN_ANOTHER)
            if answer == USE_IT:
                choose(cohort, "This project's study")
            if answer != OPEN_ANOTHER:
                return
        for path in self._choose("A saved study that has this structure and side", "*.homolog"):
            self.shell.tasks.start(from_file(path))

    def fit(self, *, by_user: bool = True) -> None:
        self._change("mend", SegmentWork.mended, by_user=by_user)

    def _train(self) -> None:
        def work(table: Path, out: Path, structure: str, count: int, progress: Progress) -> float:
            from homolog.core.labelling.training import train

            return train(table, out, structure or None, count, 0, progress).dice

        def steps() -> Steps:
            extra.require_networks()
            parent = self.shell.parent
            for table in self._choose("A table with the columns image and file"):
                structure, given = QInputDialog.getText(
                    parent, "Train a network", "The label, if the volumes have several"
                )
                count, given = (
                    QInputDialog.getInt(parent, "Train a network", "Steps", extra.STEPS, 1) if given else (0, False)
                )
                if given and (out := self.shell.places.choose_target("Save the network", "network.pt")):
                    self.shell.say("A cancelled training resumes when it is started again.")
                    dice = yield from self.shell.tasks.long(
                        self.slot, "Training", partial(work, table, out, structure, count)
                    )
                    self.shell.say(f"Wrote {out.name}. Dice {dice:.3f} on the people held out.")

        self.shell.tasks.start(steps())

    def _accept(self) -> None:
        work = self.view.work
        document = self.shell.document
        if work.found is not None:
            shape = replace(work.found.shape, scan=work.around, sources=work.found.shape.sources + work.sources)
            slot = document.workbook.shown
            document.edit(
                slot, "add input", document.workbook.matches[slot].adding([shape], [Visit(shape.name, scan=work.scan)])
            )
            document.show("match")

    def _export(self, ending: str) -> None:
        if (found := self.view.work.found) is not None:
            name = f"{file_name(self.view.work.name)}_label{ending}"
            write_one(self.shell, name, partial(export_segmentation, found, overwrite=True))
