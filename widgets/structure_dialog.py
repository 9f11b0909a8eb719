"""Picking a structure from a volume's labels."""

from __future__ import annotations

from pathlib import Path

from PyQt6.QtWidgets import QAbstractItemView, QCheckBox, QFileDialog, QLineEdit, QWidget

from homolog.core.anatomy.visit import Structure, Visit
from homolog.core.errors import InputError
from homolog.core.io.load import with_scheme
from homolog.core.report.wording import Grid
from homolog.widgets.dialogs import Dialog
from homolog.widgets.parts import Choice, GridTable, label, row

BROWSE = "…"


class StructureDialog(Dialog):
    def __init__(self, visit: Visit, scheme: str | Path | None, more_files: bool, parent: QWidget) -> None:
        super().__init__("Choose a structure", parent)
        self._visit = visit
        self._structures = visit.structures
        self._schemes: dict[str | Path | None, str] = {
            None: "Numbers only",
            "freesurfer": "FreeSurfer",
            BROWSE: "Colour table…",
        }
        if scheme not in self._schemes:
            self._schemes[scheme] = Path(str(scheme)).name
        self.scheme = Choice(
            self._schemes, self._rename, "Tools number their labels differently, so names are never guessed"
        )
        self.scheme.setMinimumContentsLength(16)
        self.scheme.display(scheme)
        self.search = QLineEdit()
        self.table = GridTable()
        self.search.setPlaceholderText("Find a number or a name")
        self.search.textChanged.connect(self._filter)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(lambda: self.ok.setEnabled(bool(self.chosen)))
        self.table.doubleClicked.connect(self.accept)
        self.for_all = QCheckBox("Take the same labels from the other volumes")
        self.for_all.setChecked(True)
        self.for_all.setEnabled(more_files)
        heading = label(f"{Path(visit.origin).name} has several labels. Choose one, or several to join (Ctrl+click).")
        self.fill(
            heading, row((self.search, 1), label("Names from", wrap=False), self.scheme), (self.table, 1), self.for_all
        )
        self.ok.setEnabled(False)
        self.resize(560, 560)
        self._rename(scheme)

    @property
    def chosen(self) -> list[Structure]:
        return [self._structures[place] for place in sorted({index.row() for index in self.table.selectedIndexes()})]

    def _rename(self, scheme: str | Path | None) -> None:
        if scheme == BROWSE:
            name = QFileDialog.getOpenFileName(self, "Colour table")[0]
            scheme = Path(name) if name else None
            self._schemes.setdefault(scheme, Path(name).name)
            self.scheme.offer(self._schemes)
        try:
            self._structures = with_scheme(self._visit, scheme).structures
            self.problem.clear()
        except InputError as error:
            self._structures = with_scheme(self._visit, None).structures
            scheme = None
            self.problem.setText(str(error))
        self.scheme.display(scheme)
        columns = slice(0 if len(self._visit.layers) > 1 else 1, None)
        rows = [
            [found.layer, found.label, found.name, found.voxels, found.millilitres][columns]
            for found in self._structures
        ]
        self.table.fill(Grid(["layer", "label", "name", "voxels", "ml"][columns], rows))  # type: ignore[arg-type]
        self._filter(self.search.text())

    def _filter(self, text: str) -> None:
        for place, found in enumerate(self._structures):
            self.table.setRowHidden(place, text.casefold() not in f"{found.label} {found.name}".casefold())
