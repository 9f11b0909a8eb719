"""The settings of the next run. What only researchers need is folded away."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtWidgets import QCheckBox, QFormLayout

from homolog.core.analysis.matching.settings import Settings
from homolog.core.base.options import options_of
from homolog.core.view.matching import MatchView
from homolog.widgets.panels.chains import ChainsPanel
from homolog.widgets.panels.validation import ValidationPanel
from homolog.widgets.parts import Choice, Folded, Follower, column, explained, holding, label, number_box, tip


class SettingsPanel(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.choices: dict[str, Choice] = {}
        self.numbers: dict[str, Any] = {}
        options = options_of(Settings)
        self.mirror = QCheckBox(options["mirror"].title)
        self.mirror.setToolTip(tip(options["mirror"].help))
        self.mirror.toggled.connect(lambda on: self._set("mirror", on or None))
        usual = QFormLayout()
        more = QFormLayout()
        more.setContentsMargins(0, 0, 0, 0)
        for name, option in sorted(options.items(), key=lambda item: item[1].choices is None):
            if option.choices is not None:
                # A registry's entries have titles of their own.
                titles = {
                    value: entry if isinstance(entry, str) else entry.title for value, entry in option.choices.items()
                }
                self.choices[name] = Choice(titles, partial(self._set, name), option.help)
                more.addRow(option.title, self.choices[name])
            elif option.limits is not None:
                box = self.numbers[name] = number_box(option)
                box.setKeyboardTracking(False)
                box.setSpecialValueText("until settled" if name == "warm_up" else "")
                box.valueChanged.connect(partial(self._set, name))
                (usual if name == "detail" else more).addRow(option.title, box)
        self.chains = ChainsPanel(view)
        self.validation = ValidationPanel(view)
        self.folds = (
            Folded("Model and sampler", holding(more)),
            Folded("Convergence of the sampler", self.chains),
            Folded("Check against known answers", self.validation),
        )
        self.setLayout(column(usual, self.mirror, label("For researchers", quiet=True), *self.folds, None, margin=8))
        explained(self, "settings")

    def _set(self, name: str, value: Any) -> None:
        project = self._view.project
        changed = project.with_settings(replace(project.settings, **{name: value}))
        self._view.edit(f"change {options_of(Settings)[name].title.lower()}", changed, gesture=name)

    def refresh(self) -> None:
        settings = self._view.project.settings
        for name, choice in self.choices.items():
            choice.display(getattr(settings, name))
        for name, box in self.numbers.items():
            if box.value() != getattr(settings, name):
                with QSignalBlocker(box):
                    box.setValue(getattr(settings, name))
        with QSignalBlocker(self.mirror):
            self.mirror.setChecked(bool(settings.mirror))
