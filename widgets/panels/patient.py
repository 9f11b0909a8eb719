"""A patient's findings, the table of all structures, and the charts and regions of the chosen one."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit

from homolog.core.analysis.measuring.result import StructureResult
from homolog.core.analysis.patient.result import Patient
from homolog.core.anatomy.structure_names import StructureName
from homolog.core.report import patient_tables, patient_wording
from homolog.core.report.impression import impression
from homolog.core.view.patient import PatientView
from homolog.core.viz import patient_views
from homolog.core.viz.memo import Latest
from homolog.widgets.parts import Choice, Follower, button, column, explained, label, row
from homolog.widgets.plot import Plot
from homolog.widgets.table import GridTable

CHART_HEIGHT = 120
REPORT_FIELDS = {"name": "Patient", "patient_id": "ID", "reader": "Reader"}


class PatientControls(Follower):
    def __init__(self, view: PatientView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self.back = button("All structures", lambda: view.turn_to(None), "Back to the whole brain (Esc)")
        self.mode = Choice({}, view.colour_by, "What colours the surfaces")
        self.setLayout(row(self.back, label("Colour by", wrap=False), self.mode))

    def refresh(self) -> None:
        self.back.setVisible(self._view.chosen is not None)
        self.mode.offer(self._view.modes)
        self.mode.display(self._view.mode)


class Impression(Follower):
    """In a few sentences, above the scene."""

    def __init__(self, view: PatientView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.text = label()
        self.setLayout(column(self.text))
        self.setContentsMargins(10, 0, 10, 0)

    def refresh(self) -> None:
        patient = self._view.patient
        self.text.setText(" ".join(impression(patient)) if patient else "")


class Findings(Follower):
    """In full, and what they rest on."""

    def __init__(self, view: PatientView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.text = label()
        self.basis = label(quiet=True)
        self.setLayout(column(self.text, self.basis, None, margin=8))
        explained(self, "patient")

    def refresh(self) -> None:
        patient = self._view.patient
        self.text.setText("\n\n".join(patient_wording.finding_lines(patient)) if patient else "")
        self.basis.setText(f"\n{patient_tables.key_line(patient, brackets=False)}" if patient else "")


class StructuresPanel(Follower):
    def __init__(self, view: PatientView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._filled = Latest()
        self._charted = Latest()
        self._rows: list[StructureName] = []
        self.table = GridTable()
        self.table.currentCellChanged.connect(self._choose)
        self.table.sortable(view.sort_by)
        self.figures = label()
        self.trend = Plot("", "ml")
        self.centiles = Plot("", "ml")
        for plot in (self.trend, self.centiles):
            plot.setFixedHeight(CHART_HEIGHT)
            plot.setMouseEnabled(False, False)
        self.basis = label(quiet=True)
        self.setLayout(column((self.table, 1), self.figures, row(self.trend, self.centiles), self.basis, margin=6))
        explained(self, "patient")

    def _choose(self, place: int, *_: int) -> None:
        if place >= 0 and self._rows[place] != self._view.structure_name:
            self._view.turn_to(self._rows[place])

    def refresh(self) -> None:
        view = self._view
        patient = view.patient
        structure = view.chosen
        self._filled.of((patient and patient.structures, view.order), self._fill)
        with QSignalBlocker(self.table):
            self.table.setCurrentCell(self._rows.index(structure.name) if structure else -1, 0)
        self.figures.setText(patient_wording.structure_line(structure) if structure else "")
        self.figures.setVisible(structure is not None)
        self.basis.setText(patient_tables.MARKS_KEY if patient else "")
        self.basis.setVisible(structure is None)
        self.trend.setVisible(bool(structure and structure.change))
        self.centiles.setVisible(bool(structure and structure.normative))
        if patient is not None and structure is not None:
            self._charted.of(structure, lambda: self._chart(patient, structure))

    def _fill(self) -> None:
        view = self._view
        grid, self._rows = view.table() if view.patient else (None, [])
        self.table.fill(grid)
        self.table.show_order(*view.order)
        with_finding = [structure.name for structure in view.patient.findings] if view.patient else []
        self.table.embolden([place for place, name in enumerate(self._rows) if name in with_finding])

    def _chart(self, patient: Patient, structure: StructureResult) -> None:
        ink = self.palette().highlight().color()
        marker = {"symbol": "o", "symbolSize": 7, "symbolBrush": ink, "antialias": True}
        times, volumes, (down, up) = patient_views.trend(patient, structure)
        known = np.isfinite(volumes)
        self.trend.clear()
        self.trend.setLabel("bottom", "Years" if patient.years else "Visit")
        self.trend.addItem(
            pg.ErrorBarItem(x=times[known], y=volumes[known], top=up[known], bottom=down[known], pen=ink)
        )
        self.trend.plot(times[known], volumes[known], pen=ink, **marker)
        if structure.normative is not None:
            ages, band, visits = patient_views.centile_chart(structure)
            aged = bool(np.isfinite(structure.normative.age))
            self.centiles.clear()
            self.centiles.setLabel("bottom", "Centiles by age" if aged else "Centiles 5, 50, 95")
            self.centiles.getAxis("bottom").setStyle(showValues=aged)
            low, _, high = (self.centiles.plot(ages, line, pen="gray", antialias=True) for line in band)
            self.centiles.addItem(pg.FillBetweenItem(low, high, brush=QColor(128, 128, 128, 50)))
            self.centiles.plot(*visits, pen=ink, **marker)


class PlacesPanel(Follower):
    def __init__(self, view: PatientView) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._filled = Latest()
        self.caption = label(quiet=True)
        self.table = GridTable()
        self.setLayout(column(self.caption, (self.table, 1), margin=6))
        explained(self, "patient")

    def refresh(self) -> None:
        structure = self._view.chosen
        text = (
            f"{structure.name.title}: each region's mean, outward positive."
            if structure
            else "Click a structure first."
        )
        self.caption.setText(text)
        self._filled.of(
            structure, lambda: self.table.fill(patient_tables.region_grid(structure) if structure else None)
        )


class ReportPanel(Follower):
    """What the reader writes on the report."""

    def __init__(self, view: PatientView) -> None:
        super().__init__(view.changed)
        self._view = view
        self.fields = {name: QLineEdit() for name in REPORT_FIELDS}
        form = QFormLayout()
        for name, field in self.fields.items():
            field.textEdited.connect(partial(self._fill_in, name))
            form.addRow(REPORT_FIELDS[name], field)
        about = label(
            "Sex and age are filled in if you type them under Visits. No export holds any of this.", quiet=True
        )
        self.text = QPlainTextEdit()
        self.text.setTabChangesFocus(True)
        self.text.textChanged.connect(self._edit)
        self.caption = label(quiet=True)
        self.keep = button("Keep it for this result", self._edit)
        self.setLayout(column(form, about, self.caption, (self.text, 1), self.keep, margin=6))

    def _fill_in(self, name: str, text: str) -> None:
        self._view.edit("fill in the report", self._view.work.with_fields(**{name: text}), gesture=name)

    def _edit(self) -> None:
        work = self._view.work
        self._view.edit("comment", work.commented(self.text.toPlainText()), gesture="comment")

    def refresh(self) -> None:
        for name, text in self._view.work.report_fields.items():
            if self.fields[name].text() != text:
                self.fields[name].setText(text)
        held_back = self._view.work.comment_is_held_back
        about_another = "This comment was written about another result, and is not in the report."
        self.caption.setText(about_another if held_back else "Your comment, for the first page:")
        self.keep.setVisible(held_back)
        if self.text.toPlainText() != self._view.work.comment:
            with QSignalBlocker(self.text):
                self.text.setPlainText(self._view.work.comment)
