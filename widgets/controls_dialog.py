"""The age and the sex of each local control."""

from __future__ import annotations

from collections.abc import Sequence

from PyQt6.QtWidgets import QFormLayout, QScrollArea, QWidget

from homolog.core.analysis.patient.local_controls import check_controls
from homolog.core.analysis.patient.person import Particulars
from homolog.core.anatomy.methods import FREESURFER, METHODS
from homolog.core.anatomy.visit import Visit
from homolog.core.io.load import with_method
from homolog.widgets.dialogs import Dialog
from homolog.widgets.parts import Choice, holding, label
from homolog.widgets.patient_dialogs import AgeAndSex, caption


class ControlsDialog(Dialog):
    def __init__(self, visits: Sequence[Visit], parent: QWidget) -> None:
        super().__init__("Local controls", parent)
        self._visits = visits
        self.rows = [AgeAndSex({}, Particulars.of_visits([visit])) for visit in visits]
        self.method = Choice({None: "As the files say", FREESURFER: METHODS[FREESURFER]})
        form = QFormLayout()
        for visit, fields in zip(visits, self.rows, strict=True):
            form.addRow(label(caption(visit, in_folder=True), wrap=False), fields)
        if not all(visit.network for visit in visits):
            form.addRow("Labelled by", self.method)
        scrolled = QScrollArea()
        scrolled.setWidgetResizable(True)
        scrolled.setWidget(holding(form))
        text = "Healthy people from your scanner narrow the centiles. The saved file holds nothing of any one of them."
        self.fill(label(text), scrolled)

    @property
    def visits(self) -> list[Visit]:
        return [with_method(visit, self.method.value) for visit in self._visits]

    @property
    def known(self) -> list[Particulars]:
        pairs = zip(self._visits, self.rows, strict=True)
        return [Particulars.of_visits([visit]).given(fields.values) for visit, fields in pairs]

    def check(self) -> None:
        check_controls(self.visits, self.known)
