"""The settings of the next run."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QSpinBox

from homolog.core.analysis.matching.settings import MODEL_TITLES, RANGES
from homolog.core.geometry.descriptors import TITLES
from homolog.widgets.parts import Choice, DecimalBox, Folded, Panel, column, holding, tip
from homolog.widgets.state import ViewState

NUMBERS = {
    "detail": ("Detail", "Steers the number of regions. It does not affect the matches."),
    "dimensions": ("Latent axes", "The dimension of the latent space"),
    "chains": ("Chains", "Independent runs of the region sampler"),
    "samples": ("Samples", "Kept from each chain"),
    "penalty": ("Penalty λ", "The published model's penalty on its per-view weights"),
    "seed": ("Seed", "The same seed gives the same result"),
}


class SettingsPanel(Panel):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.choices = {
            "model": Choice(
                MODEL_TITLES,
                partial(self._set, "model"),
                "The anchored MV-WMM ties regions to the matches. The others are as published.",
            ),
            "descriptor": Choice(TITLES, partial(self._set, "descriptor"), "The intrinsic feature of each point"),
        }
        self.numbers: dict[str, Any] = {}
        self.mirror = QCheckBox("Mirror the other shapes")
        self.mirror.setToolTip(
            tip("For left against right. Shapes known to be on the reference's side stay as they are.")
        )
        self.mirror.toggled.connect(lambda on: self._set("mirror", on or None))
        usual = QFormLayout()
        more = QFormLayout()
        more.setContentsMargins(0, 0, 0, 0)
        for name, choice in self.choices.items():
            more.addRow(name.capitalize(), choice)
        for name, (title, help_text) in NUMBERS.items():
            box: Any = QSpinBox()
            if isinstance(getattr(state.project.settings, name), float):
                box = DecimalBox()
                box.setDecimals(4 if name == "penalty" else 2)
                box.setSingleStep(0.25)
            box.setRange(*RANGES[name])
            box.setKeyboardTracking(False)
            box.setToolTip(tip(help_text))
            box.valueChanged.connect(partial(self._set, name))
            (usual if name == "detail" else more).addRow(title, box)
            self.numbers[name] = box
        self.folded = Folded("Model and sampler")
        self.folded.addWidget(holding(more))
        self.setLayout(column(usual, self.mirror, self.folded))

    def _set(self, name: str, value: Any) -> None:
        project = self.state.project
        self.state.set_project(project.with_settings(replace(project.settings, **{name: value})))

    def refresh(self) -> None:
        settings = self.state.project.settings
        for name, choice in self.choices.items():
            choice.display(getattr(settings, name))
        for name, box in self.numbers.items():
            if box.value() != getattr(settings, name):
                with QSignalBlocker(box):
                    box.setValue(getattr(settings, name))
        with QSignalBlocker(self.mirror):
            self.mirror.setChecked(bool(settings.mirror))
