"""The small dialogs. Each stays open, with the cause shown, while its input cannot be used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMessageBox,
    QWidget,
)

from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.anatomy.dates import interval_text, visit_times
from homolog.core.anatomy.shape import Shape
from homolog.core.anatomy.table import Table
from homolog.core.base.errors import InputError, Question
from homolog.core.geometry.frames import MILLIMETRES_PER
from homolog.widgets.parts import Choice, DecimalBox, button, column, label, row

JOURNAL_WIDTHS = {180: "Two columns, 180 mm", 120: "One and a half, 120 mm", 85: "One column, 85 mm"}


def tell(parent: QWidget, text: str) -> None:
    """An error, which does not block the window's other work."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Homolog", text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.finished.connect(box.deleteLater)
    box.open()


def ask(parent: QWidget, text: str, *answers: str) -> str | None:
    """The answer chosen, or None for Cancel."""
    box = QMessageBox(QMessageBox.Icon.Question, "Homolog", text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = {box.addButton(answer, QMessageBox.ButtonRole.AcceptRole): answer for answer in answers}
    box.exec()
    box.deleteLater()
    return next((answer for choice, answer in buttons.items() if choice is box.clickedButton()), None)


def ask_mirror(parent: QWidget, question: Question) -> bool | None:
    answer = ask(parent, f"{question.subject}: {question.cause}.", "Mirror", "Match as they are")
    return None if answer is None else answer == "Mirror"


class Dialog(QDialog):
    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.problem = label()
        kinds = QDialogButtonBox.StandardButton
        dark = self.palette().window().color().lightnessF() < 0.5
        self.problem.setStyleSheet(f"color: {'#ff9d70' if dark else '#c23600'}")
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.ok: Any = self.buttons.button(kinds.Ok)

    def fill(self, *parts: Any) -> None:
        self.setLayout(column(*parts, self.problem, self.buttons, margin=12))

    def check(self) -> None:
        """Raises an InputError if what was entered cannot be used."""

    def accept(self) -> None:
        try:
            self.check()
        except InputError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def exec(self) -> int:
        try:
            return super().exec()
        finally:
            self.deleteLater()


class TickDialog(Dialog):
    """Any of a list."""

    def __init__(
        self, title: str, text: str, options: Mapping[Any, str], ticked: Iterable[Any], parent: QWidget
    ) -> None:
        super().__init__(title, parent)
        self.list = QListWidget()
        ticked = list(ticked)
        self.items = {value: QListWidgetItem(name, self.list) for value, name in options.items()}
        for value, item in self.items.items():
            item.setCheckState(Qt.CheckState.Checked if value in ticked else Qt.CheckState.Unchecked)
        self.fill(label(text), (self.list, 1))
        self.resize(520, 380)

    @property
    def ticked(self) -> list[Any]:
        return [value for value, item in self.items.items() if item.checkState() == Qt.CheckState.Checked]


class PropertiesDialog(Dialog):
    def __init__(self, view: Shape | Table, parent: QWidget, text: str = "") -> None:
        super().__init__("Properties", parent)
        self._view = view
        self.name = QLineEdit(view.name)
        form = QFormLayout()
        self.side = Choice({None: "Unknown", "left": "Left", "right": "Right"})
        self.space = Choice({None: "Unknown: as stored", "RAS": "RAS", "LPS": "LPS (3D Slicer, ITK)"})
        self.units = Choice({factor: name.replace("u", "µ") for name, factor in MILLIMETRES_PER.items()})
        form.addRow("Name in results", self.name)
        if isinstance(view, Shape):
            form.addRow("Side", self.side)
            for choice, value in (
                (self.side, view.side),
                (self.space, view.space),
                (self.units, view.millimetres_per_unit),
            ):
                choice.display(value)
            if view.mask is None:
                form.addRow("The file's coordinates", self.space)
                form.addRow("The file's unit", self.units)
        self.fill(label(text or " ".join(view.notes)), form)

    @property
    def edited(self) -> Shape | Table:
        view = replace(self._view, name=self.name.text().strip() or self._view.name)
        if isinstance(view, Shape):
            return replace(view, side=self.side.value).declared(self.space.value, self.units.value)
        return view


class VisitsDialog(Dialog):
    def __init__(self, shapes: list[Shape], parent: QWidget) -> None:
        super().__init__("Visits of one person", parent)
        self._texts = ["" if shape.time is None else interval_text(shape.time) for shape in shapes]
        self.fields = [QLineEdit(text) for text in self._texts]
        form = QFormLayout()
        for shape, field in zip(shapes, self.fields, strict=True):
            field.setPlaceholderText("2024-03-31, 71.5 or 25w")
            form.addRow(label(shape.name, wrap=False), field)
        text = "Give each scan its date or age. Only the intervals are kept. Leave all empty for different people."
        self.fill(label(text), form)

    @property
    def dates(self) -> list[str]:
        texts = [field.text().strip() for field in self.fields]
        return texts if any(texts) else []

    @property
    def edited(self) -> bool:
        return [field.text().strip() for field in self.fields] != self._texts

    def check(self) -> None:
        if self.dates:
            visit_times(self.dates)


class RepeatabilityDialog(Dialog):
    FROM_RESCANS = 2

    def __init__(self, present: Repeatability, parent: QWidget) -> None:
        super().__init__("Noise", parent)
        self.value = present
        self.millimetres = DecimalBox()
        self.millimetres.setRange(0.01, 10)
        self.millimetres.setSingleStep(0.05)
        self.millimetres.setSuffix(" mm RMS")
        self.millimetres.setValue(present.surface)
        self.millimetres.valueChanged.connect(lambda value: self._take(Repeatability.of_surface(value)))
        self.source = label(present.describe(), quiet=True)
        default = button("Default", lambda: self._take(Repeatability()))
        self.estimate = button("Estimate from rescans…", lambda: self.done(self.FROM_RESCANS))
        text = "How far two segmentations of one unchanged brain lie apart. Change is judged against this."
        self.fill(label(text), row(self.millimetres, default, self.estimate), self.source)

    def _take(self, value: Repeatability) -> None:
        self.millimetres.setValue(value.surface)
        self.value = value
        self.source.setText(value.describe())


class FigureDialog(Dialog):
    """A figure's views, width and format. They are remembered, as a paper's figures are alike."""

    def __init__(self, views: list[str], ticked: list[str], parent: QWidget) -> None:
        super().__init__("Save a figure", parent)
        self.views = {name: QCheckBox(name) for name in views}
        # The last ticks hold for as long as the same views are offered and shown.
        self._offer = [*views, *ticked]
        if QSettings().value("figure/offer", [], list) == self._offer:
            ticked = QSettings().value("figure/ticked", [], list)
        boxes = QGridLayout()
        for number, (name, box) in enumerate(self.views.items()):
            box.setChecked(name in ticked)
            box.toggled.connect(lambda: self.ok.setEnabled(bool(self.ticked)))
            boxes.addWidget(box, *divmod(number, 3))
        self.width_in_millimetres = Choice(JOURNAL_WIDTHS)
        self.kind = Choice({"png": "PNG, 600 dpi", "pdf": "PDF", "svg": "SVG"})
        self.width_in_millimetres.setCurrentText(QSettings().value("figure/width", "", str))
        self.kind.setCurrentText(QSettings().value("figure/kind", "", str))
        self.accepted.connect(self._remember)
        form = QFormLayout()
        form.addRow("Width", self.width_in_millimetres)
        form.addRow("Format", self.kind)
        self.fill(label("Every shape is drawn from each of these views, in the present colours."), boxes, form)

    @property
    def ticked(self) -> list[str]:
        return [name for name, box in self.views.items() if box.isChecked()]

    def _remember(self) -> None:
        QSettings().setValue("figure/offer", self._offer)
        QSettings().setValue("figure/ticked", self.ticked)
        QSettings().setValue("figure/width", self.width_in_millimetres.currentText())
        QSettings().setValue("figure/kind", self.kind.currentText())
