"""The questions about a patient: who and when, the numbering of the labels, and the values that norms ask for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PyQt6.QtWidgets import QAbstractItemView, QCheckBox, QFormLayout, QLineEdit, QWidget

from homolog.core.analysis.patient.person import Particulars
from homolog.core.analysis.study.controls import AGE, SEX
from homolog.core.analysis.study.norms import Offer
from homolog.core.anatomy.dates import is_date, visit_times
from homolog.core.anatomy.methods import METHODS
from homolog.core.anatomy.structure_names import named_labels
from homolog.core.anatomy.subject import offered_dates
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.io.load import with_method, with_scheme
from homolog.widgets.dialogs import Dialog
from homolog.widgets.parts import Choice, button, label, row
from homolog.widgets.structure_dialog import StructureDialog


def caption(visit: Visit, *, in_folder: bool = False) -> str:
    """All DICOM scans have one name, so their folder tells them apart. It is only shown."""
    is_dicom_scan = visit.network and visit.scan is not None and visit.scan.frame_of_reference
    folder = next((part for part in reversed(Path(visit.labelling.origin).parent.parts) if part != "mri"), "")
    return f"{visit.name} in {folder}" if (is_dicom_scan or in_folder) and folder else visit.name


class AgeAndSex(QWidget):
    """What is left empty is as the visits or their headers tell, which it shows."""

    def __init__(self, values: Mapping[str, str], told: Particulars) -> None:
        super().__init__()
        self.age = QLineEdit(values.get(AGE, ""))
        self.age.setPlaceholderText("Age in years" if told.age is None else f"{told.age:.3g} years, from the visits")
        sexes = {"F": "Female", "M": "Male"}
        self.sex = Choice({"": f"{sexes[told.sex]}, from the header" if told.sex else "Sex not known", **sexes})
        self.sex.choose(Particulars().given({SEX: values.get(SEX, "")}).sex or "")
        self.setLayout(row((self.age, 1), self.sex))

    @property
    def values(self) -> dict[str, str]:
        return {name: text for name, text in ((AGE, self.age.text().strip()), (SEX, self.sex.value)) if text}


class PatientDialog(Dialog):
    def __init__(self, name: str, visits: Sequence[Visit], values: Mapping[str, str] | None, parent: QWidget) -> None:
        """It has no `values` where a study serves as norms, which asks for its own."""
        super().__init__("Patient and visits", parent)
        self._visits = visits
        self.name = QLineEdit(name)
        self.name.setPlaceholderText("As the report shall call them")
        self.fields = [QLineEdit() for _ in visits]
        self.keeps_dates = QCheckBox("Keep the dates of the DICOM headers, which could identify the patient")
        self.keeps_dates.toggled.connect(self._offer_dates)
        self.keeps_dates.setChecked(any(is_date(visit.date) for visit in visits))
        self._offer_dates()
        self.method = Choice({None: "As the files say", **METHODS}, help_text="It sets the noise of their volumes.")
        self.ticks = [QCheckBox(caption(visit).replace("&", "&&")) for visit in visits]
        latest = sorted(visits, key=lambda visit: (visit.acquired, visit.time or 0))[-1:]
        self.person = AgeAndSex(values or {}, Particulars.of_visits(latest) if latest else Particulars())
        form = QFormLayout()
        form.addRow("Name", self.name)
        if values is not None:
            form.addRow("At the last visit", self.person)
        for tick, field in zip(self.ticks, self.fields, strict=True):
            tick.setChecked(True)
            tick.toggled.connect(field.setEnabled)
            field.setPlaceholderText("2024-03-31, or an age")
            form.addRow(tick, field)
        if any(visit.acquired for visit in visits):
            form.addRow(self.keeps_dates)
        if not all(visit.network for visit in visits):
            form.addRow("Labelled by", self.method)
        text = "The name and the dates stay in the project and the report. Exports hold only the intervals."
        self.fill(label(text), form, label("Untick a visit to remove it.", quiet=True))

    def _offer_dates(self) -> None:
        offered = offered_dates(self._visits, keep_dates=self.keeps_dates.isChecked())
        for field, date in zip(self.fields, offered, strict=True):
            field.setText(date)

    @property
    def visits(self) -> list[Visit]:
        rows = zip(self._visits, self.ticks, self.fields, strict=True)
        dated = [replace(visit, date=field.text().strip()) for visit, tick, field in rows if tick.isChecked()]
        return [with_method(visit, self.method.value) for visit in dated]

    def check(self) -> None:
        """The order of files in a dialog is no order in time, so several visits must have dates."""
        Particulars().given(self.person.values)
        dates = [visit.date for visit in self.visits]
        if len(dates) > 1 and not all(dates):
            raise InputError("Visits", "their order is not known", "Give each a date or an age")
        if any(dates) and len(set(visit_times(dates))) < len(dates):
            raise InputError("Visits", "two have the same date", "Give each its own")


class NumberingDialog(StructureDialog):
    """For a label map whose numbers name no deep structure. The user may turn to `ONE_STRUCTURE` instead."""

    ONE_STRUCTURE = 2

    def __init__(self, visit: Visit, scheme: str | Path | None, parent: QWidget) -> None:
        super().__init__(visit, scheme, parent, more_files=False)
        self.setWindowTitle("Choose the numbering")
        self.advice.setText(f"Choose the table that names the labels of {Path(visit.labelling.origin).name}.")
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.ok.setEnabled(True)
        self.instead = button("Follow one structure instead…", lambda: self.done(self.ONE_STRUCTURE))
        self.buttons.addButton(self.instead, self.buttons.ButtonRole.ActionRole)

    def accept(self) -> None:
        named = with_scheme(self._visit, self.scheme.value)
        if named.labelling.doubt_of_names or not named_labels(named.labelling):
            self.problem.setText(
                named.labelling.doubt_of_names or "Under these names it has no deep structure with its side."
            )
        else:
            Dialog.accept(self)


class NormsDialog(Dialog):
    """Who in a study are the controls, and the values of `whom` that they are adjusted for."""

    def __init__(self, whom: str, offer: Offer, known: Mapping[str, str], against: str | None, parent: QWidget) -> None:
        super().__init__("Against the norms", parent)
        self.asks = bool(offer.columns) or len(offer.controls) > 1
        titles: dict[str | None, str] = {None: "Choose…"} if offer.usual is None else {}
        titles |= {controls.choice: controls.words[0].upper() + controls.words[1:] for controls in offer.controls}
        self.controls = Choice(titles)
        self.controls.choose(against if against in titles and against else offer.usual and offer.usual.choice)
        self.fields = {column.name: QLineEdit(known.get(column.name, "")) for column in offer.columns}
        form = QFormLayout()
        if len(offer.controls) > 1:
            form.addRow("Healthy controls", self.controls)
        for column in offer.columns:
            usual = ", ".join(column.levels) or f"{np.nanmin(column.values):g} to {np.nanmax(column.values):g}"
            self.fields[column.name].setPlaceholderText(usual)
            form.addRow(label(column.name, wrap=False), self.fields[column.name])
        text = f"The norms allow for the values below. Give those of {whom}." if offer.columns else ""
        self.fill(label(text or "Who in this study is healthy?"), form)

    @property
    def against(self) -> str | None:
        return self.controls.value

    @property
    def values(self) -> dict[str, str]:
        return {name: field.text().strip() for name, field in self.fields.items() if field.text().strip()}

    def accept(self) -> None:
        if self.against is None:
            self.problem.setText("Choose the healthy controls: the study does not make them certain.")
        else:
            super().accept()
