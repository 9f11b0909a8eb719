"""The empty window: what to do first."""

from __future__ import annotations

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from homolog.core.report.wording import RESEARCH_USE
from homolog.widgets.parts import button, column, label, row

ADVICE = """Add two or more label volumes or meshes, or drop them here.

Volumes: NIfTI, MGZ, NRRD, MetaImage.  Meshes: PLY, OBJ, STL, OFF, VTK, VTP, GIFTI, FreeSurfer.
A FreeSurfer or BIDS folder, CSV tables and saved projects open too."""


class Welcome(QWidget):
    def __init__(
        self,
        add_files: Callable[[], object],
        open_sample: Callable[[], object],
        cohorts: Callable[[], object],
        segmenting: Callable[[], object],
    ) -> None:
        super().__init__()
        title = label("Homolog")
        subtitle = label("Which part of one brain structure is which part of another, and how sure that is.")
        title.setStyleSheet("font-size: 30pt; font-weight: 300")
        subtitle.setStyleSheet("font-size: 12pt")
        texts = title, subtitle, label(ADVICE, quiet=True), label(RESEARCH_USE, quiet=True)
        self.add = button("Add files…", add_files)
        self.sample = button("Match the sample: three hippocampi", open_sample)
        choices = self.add, self.sample, button("Study a cohort…", cohorts), button("Segment a scan…", segmenting)
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for choice in choices:
            choice.setStyleSheet("padding: 9px 20px")
        layout = column(None, *texts[:3], row(None, *choices, None), None, texts[3], margin=20)
        layout.setSpacing(20)
        self.setLayout(layout)
