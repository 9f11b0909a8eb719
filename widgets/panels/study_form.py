"""The form that sets up a cohort study."""

from __future__ import annotations

from typing import Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QListWidget, QListWidgetItem, QSpinBox, QWidget

from homolog.core.analysis.study.settings import MOST_CLUSTERS, Study
from homolog.widgets.parts import Choice, Folded, holding, tip

CLUSTERS = {None: "None", 0: "Suggest a number"} | {count: str(count) for count in range(2, MOST_CLUSTERS + 1)}
MIRRORS = {None: "Ask", True: "Mirror the rarer side", False: "Leave as they are"}
READING = {
    "scheme": ("Label names", "freesurfer, or a colour table's path"),
    "image": ("Images", "For FSL FIRST: {id}_T1.nii.gz"),
    "side": ("Side", "left, right, or a column: {side}"),
    "space": ("Space", "RAS or LPS, for unmarked meshes"),
    "units": ("Units", "mm, cm, m or um"),
    "layer": ("Layer", "Of Slicer segmentations, from 0"),
}
STATES = Qt.CheckState


class StudyForm(QWidget):
    edited = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.label = QLineEdit()
        self.files = QLineEdit()
        self.exclude = QLineEdit()
        self.group, self.predictor, self.person = (Choice({None: "None"}, self._edited) for _ in range(3))
        self.covariates = QListWidget()
        self.categorical = QListWidget()
        self.clusters = Choice(CLUSTERS, self._edited)
        self.reference = QLineEdit()
        self.mirror = Choice(MIRRORS, self._edited)
        self.reading = {name: QLineEdit() for name in READING}
        self.size_free = QCheckBox("Size-free shape only")
        self.corresponded = QCheckBox("Meshes correspond already")
        self.size_free.setToolTip(tip("Take size out, as in Kendall's shape space. Atrophy may then read outward."))
        self.permutations = QSpinBox()
        self.seed = QSpinBox()
        self.permutations.setRange(99, 100_000)
        self.seed.setRange(0, 2**31 - 1)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        for title, field, text in (
            ("Label", self.label, "The structure of each volume, such as 17"),
            ("Files", self.files, "For a table without files: {id}/aseg.mgz"),
            ("Exclude", self.exclude, "Ids, separated by commas"),
            ("Groups", self.group, "The column of groups to compare"),
            ("Reference group", self.reference, "By default the controls, or the first"),
            ("or predictor", self.predictor, "The column of a quantity to test"),
            ("Covariates", self.covariates, "Columns to adjust for"),
            ("as categories", self.categorical, "Covariates whose numbers are categories, such as sites"),
            ("Person", self.person, "For repeated visits: the column that tells whose each is"),
            ("Mixed sides", self.mirror, "What to do if some subjects' structure is left and others' right"),
            ("Clusters", self.clusters, "Look for groups of like shapes"),
            ("Permutations", self.permutations, "More give finer p values"),
            ("Seed", self.seed, "The same seed gives the same result"),
        ):
            field.setToolTip(tip(text))
            form.addRow(title, field)
            if isinstance(field, QLineEdit):
                field.setPlaceholderText(text)
                field.textChanged.connect(self._edited)
            elif isinstance(field, QListWidget):
                field.setMaximumHeight(84)
                field.itemChanged.connect(self._edited)
            elif isinstance(field, QSpinBox):
                field.valueChanged.connect(self._edited)
        for box in (self.size_free, self.corresponded):
            form.addRow(box)
            box.toggled.connect(self._edited)
        form.addRow(self._reading_fields())
        self.fill([], Study())

    def _reading_fields(self) -> Folded:
        """Most studies need none of these, so they fold away."""
        form = QFormLayout()
        folded = Folded("Reading the files")
        form.setContentsMargins(0, 0, 0, 0)
        for name, (title, text) in READING.items():
            field = self.reading[name]
            field.setToolTip(tip(text))
            field.setPlaceholderText(text)
            field.textChanged.connect(self._edited)
            form.addRow(title, field)
        folded.addWidget(holding(form))
        return folded

    def _edited(self, *_: object) -> None:
        self.edited.emit()

    def fill(self, columns: list[str], study: Study) -> None:
        for choice, name in ((self.group, study.group), (self.predictor, study.predictor), (self.person, study.person)):
            choice.offer({None: "None"} | {column: column for column in columns})
            choice.display(name)
        for listing, ticked in ((self.covariates, study.covariates), (self.categorical, study.categorical)):
            listing.clear()
            for column in columns:
                QListWidgetItem(column, listing).setCheckState(STATES.Checked if column in ticked else STATES.Unchecked)
        for field, text in (
            (self.label, study.label),
            (self.files, study.files),
            (self.reference, study.reference),
            (self.exclude, ", ".join(study.exclude)),
        ):
            field.setText(text or "")
        for name, field in self.reading.items():
            field.setText("" if getattr(study, name) is None else str(getattr(study, name)))
        self.clusters.display(study.clusters)
        self.mirror.display(study.mirror)
        self.size_free.setChecked(not study.keep_size)
        self.corresponded.setChecked(study.corresponded)
        self.permutations.setValue(study.permutations)
        self.seed.setValue(study.seed)

    def study(self) -> Study:
        def ticked(listing: QListWidget) -> tuple[str, ...]:
            items = map(listing.item, range(listing.count()))
            return tuple(item.text() for item in items if item and item.checkState() == STATES.Checked)

        reading: dict[str, Any] = {name: field.text().strip() or None for name, field in self.reading.items()}
        return Study(
            **reading,
            group=self.group.value,
            predictor=self.predictor.value,
            covariates=ticked(self.covariates),
            categorical=ticked(self.categorical),
            person=self.person.value,
            clusters=self.clusters.value,
            reference=self.reference.text().strip() or None,
            mirror=self.mirror.value,
            keep_size=not self.size_free.isChecked(),
            corresponded=self.corresponded.isChecked(),
            label=self.label.text().strip() or None,
            files=self.files.text().strip() or None,
            exclude=tuple(filter(None, map(str.strip, self.exclude.text().split(",")))),
            permutations=self.permutations.value(),
            seed=self.seed.value(),
        )
