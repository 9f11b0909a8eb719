"""The form that sets up a cohort study, with a field for each of its options."""

from __future__ import annotations

from functools import partial
from typing import Any

from PyQt6.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from homolog.core.analysis.study.settings import MOST_CLUSTERS, Study
from homolog.core.base.options import Option, options_of
from homolog.core.io.options import ReadOptions
from homolog.widgets.parts import Choice, Folded, button, explained, holding, number_box, row, tip

CHOICES: dict[str, dict[Any, str]] = {
    "clusters": {None: "None", 0: "Suggest a number"} | {count: str(count) for count in range(2, MOST_CLUSTERS + 1)},
    "mirror": {None: "Ask", True: "Mirror the rarer side", False: "Leave as they are"},
}
ONE_COLUMN = ("group", "predictor", "person", "site")
SEVERAL_COLUMNS = ("covariates", "categorical", "consequence")
# The mark that parts the entries of each list. A formula may hold commas.
LISTS = {"exclude": ",", "structures": ",", "where": ",", "unit_of": ",", "also": ";"}
# What most studies leave as it is.
FURTHER = (
    "contrast",
    "also",
    "unit_of",
    "slowing",
    "categorical",
    "consequence",
    "drop_unreliable",
    "smoothing",
    "correction",
    "hierarchy",
    "mirror",
    "clusters",
    "permutations",
    "keep_size",
    "atlas",
    "corresponded",
    "seed",
)
EXAMPLES = {
    "structures": "hippocampus, putamen",
    "formula": "group * time + log(age)",
    "test": "group:time",
    "contrast": "A - B",
    "where": "age>=60, sex=F",
    "also": "age; age * sex",
    "unit_of": "dose=mg",
    "label": "Or one, by name or number",
    "files": "{id}/aseg.mgz",
    "exclude": "id, person",
    "image": "{id}_T1.nii.gz",
}
STATES = Qt.CheckState


class StudyForm(QWidget):
    """`edited` gives the name of the option that the user changed."""

    edited = pyqtSignal(str)
    structure_wanted = pyqtSignal()
    template_wanted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, Any] = {}
        form = QFormLayout(self)
        reading = QFormLayout()
        further = QFormLayout()
        for layout in (form, further, reading):
            layout.setContentsMargins(0, 0, 0, 0)
        for name, option in sorted(options_of(Study).items(), key=lambda item: item[0] == "seed"):
            widget: Any = self._widget(option)
            self.fields[name] = widget
            widget.setToolTip(tip(option.help))
            layout = further if name in FURTHER else reading if name in ("files", *options_of(ReadOptions)) else form
            if isinstance(widget, QCheckBox):
                layout.addRow(widget)
            elif name == "structures":
                self.every = button("All", partial(widget.setText, "all"), "The 16 deep structures")
                form.addRow(option.title, row((widget, 1), self.every))
            elif name == "label":
                self.choose = button("Choose…", self.structure_wanted.emit, "From the first subject's labels")
                form.addRow(option.title, row((widget, 1), self.choose))
            else:
                layout.addRow(option.title, widget)
        self.template = button("", self.template_wanted.emit, "Share the vertices of another study, to pool maps")
        further.addRow("Template", self.template)
        form.addRow(Folded("More", holding(further)))
        form.addRow(Folded("Reading the files", holding(reading)))
        explained(self, "study")
        self.fill([], Study())

    def _widget(self, option: Option) -> QWidget:
        widget: Any

        def edited(*_: object) -> None:
            self.edited.emit(option.name)

        if option.name in ("measure", "correction"):
            return Choice(dict(option.choices or {}), edited)
        if option.name in CHOICES or option.name in ONE_COLUMN:
            return Choice(CHOICES.get(option.name, {None: "None"}), edited)
        if option.name in SEVERAL_COLUMNS:
            widget = QListWidget()
            widget.setMaximumHeight(84)
            widget.itemChanged.connect(edited)
        elif option.limits is not None:
            widget = number_box(option)
            widget.setKeyboardTracking(False)
            widget.valueChanged.connect(edited)
        elif option.kinds == (bool,):
            widget = QCheckBox(option.title)
            widget.toggled.connect(edited)
        else:
            widget = QLineEdit()
            widget.setPlaceholderText(EXAMPLES.get(option.name, ""))
            widget.textChanged.connect(edited)
        return widget

    def fill(self, columns: list[str], study: Study) -> None:
        with QSignalBlocker(self):
            self._fill(columns, study)

    def _fill(self, columns: list[str], study: Study) -> None:
        for name, widget in self.fields.items():
            value = getattr(study, name)
            if name in ONE_COLUMN:
                widget.offer({None: "None"} | {column: column for column in columns})
            if isinstance(widget, Choice):
                widget.display(value)
            elif isinstance(widget, QListWidget):
                if [item.text() for item in _items(widget)] != columns:
                    widget.clear()
                    widget.addItems(columns)
                for item in _items(widget):
                    item.setCheckState(STATES.Checked if item.text() in value else STATES.Unchecked)
            elif isinstance(widget, QSpinBox | QDoubleSpinBox):
                widget.setValue(value)
            elif isinstance(widget, QCheckBox):
                widget.setChecked(value)
            elif self.value(name) != value:
                widget.setText(f"{LISTS[name]} ".join(value) if name in LISTS else "" if value is None else str(value))

    def value(self, name: str) -> Any:
        widget = self.fields[name]
        if isinstance(widget, Choice):
            return widget.value
        if isinstance(widget, QListWidget):
            return tuple(item.text() for item in _items(widget) if item.checkState() == STATES.Checked)
        if isinstance(widget, QSpinBox | QDoubleSpinBox):
            return widget.value()
        if isinstance(widget, QCheckBox):
            return widget.isChecked()
        if name in LISTS:
            return tuple(filter(None, map(str.strip, widget.text().split(LISTS[name]))))
        return widget.text().strip() or None


def _items(widget: QListWidget) -> list[QListWidgetItem]:
    return list(filter(None, map(widget.item, range(widget.count()))))
