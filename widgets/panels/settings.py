"""The settings of the next run."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QCheckBox, QFormLayout

from homolog.core.analysis.matching.settings import Settings
from homolog.core.options import options_of
from homolog.widgets.parts import Choice, Folded, Panel, column, holding, number_box, tip
from homolog.widgets.state import ViewState


class SettingsPanel(Panel):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.choices: dict[str, Choice] = {}
        self.numbers: dict[str, Any] = {}
        options = options_of(Settings)
        self.mirror = QCheckBox(options["mirror"].title)
        self.mirror.setToolTip(tip(options["mirror"].help))
        self.mirror.toggled.connect(lambda on: self._set("mirror", on or None))
        usual = QFormLayout()
        more = QFormLayout()
        more.setContentsMargins(0, 0, 0, 0)
        for name, own in sorted(options.items(), key=lambda item: item[1].choices is None):
            if own.choices is not None:
                # A registry's entries have titles of their own.
                titles = {
                    value: entry if isinstance(entry, str) else entry.title for value, entry in own.choices.items()
                }
                self.choices[name] = Choice(titles, partial(self._set, name), own.help)
                more.addRow(own.title, self.choices[name])
            elif own.limits is not None:
                box = self.numbers[name] = number_box(own)
                box.setKeyboardTracking(False)
                box.valueChanged.connect(partial(self._set, name))
                (usual if name == "detail" else more).addRow(own.title, box)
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
