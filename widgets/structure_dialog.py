"""Picking a structure from a volume's labels."""

from __future__ import annotations

from pathlib import Path

from PyQt6.QtWidgets import QAbstractItemView, QCheckBox, QFileDialog, QLineEdit, QWidget

from homolog.core.anatomy.labelling import Structure
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import InputError
from homolog.core.io.label_tables import SCHEMES
from homolog.core.io.load import with_scheme
from homolog.core.report.wording import Grid, Worded
from homolog.widgets.dialogs import Dialog, ask
from homolog.widgets.parts import Choice, label, row
from homolog.widgets.table import GridTable

BROWSE = "…"
KEEP_NAMES = "Keep these names"
MOST_REFUSALS = 6


class StructureDialog(Dialog):
    """With `both_sides`, a structure's twin is chosen with it, or else the user marks the two."""

    def __init__(
        self, visit: Visit, scheme: str | Path | None, parent: QWidget, *, more_files: bool, both_sides: bool = False
    ) -> None:
        super().__init__("Choose a structure", parent)
        self._visit = visit
        self._both_sides = both_sides
        self._structures: list[Structure] = []
        self._doubt = ""
        self._schemes: dict[str | Path | None, str] = {None: "Numbers only"}
        self._schemes |= {name: title for name, title in SCHEMES.items() if name != "sample" or name == scheme}
        self._schemes[BROWSE] = "Colour table…"
        if scheme not in self._schemes:
            self._schemes[scheme] = Path(str(scheme)).name
        self.scheme = Choice(self._schemes, self._rename, "Tools number their labels differently")
        self.scheme.display(scheme)
        self.search = QLineEdit()
        self.table = GridTable()
        self.search.setPlaceholderText("Find a number or a name")
        self.search.textChanged.connect(self._filter)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(lambda: self.ok.setEnabled(bool(self.chosen)))
        self.table.doubleClicked.connect(self.accept)
        self.search.returnPressed.connect(self._take_first)
        self.for_all = QCheckBox("Take the same structure from the other volumes")
        self.for_all.setChecked(True)
        self.for_all.setVisible(more_files)
        advice = (
            "Choose one to compare with its twin." if both_sides else "Choose one, or several to join (Ctrl+click)."
        )
        source = label("Names from", wrap=False)
        names = row((self.search, 1), source, self.scheme)
        state = "has been labelled" if visit.network else "has several labels"
        self.advice = label(f"{Path(visit.labelling.origin).name} {state}. {advice}")
        self.refusals = label("\n".join(visit.labelling.refusals[:MOST_REFUSALS]))
        self.refusals.setVisible(bool(visit.labelling.refusals))
        self.fill(self.advice, names, (self.table, 1), self.refusals, self.for_all)
        for widget in (source, self.scheme):
            widget.setVisible(not visit.network)
        self.ok.setEnabled(False)
        self.resize(560, 540)
        self._rename(scheme)

    @property
    def chosen(self) -> list[Structure]:
        """With `both_sides`, the left one comes first."""
        marked = [self._structures[place] for place in sorted({index.row() for index in self.table.selectedIndexes()})]
        if self._both_sides and len(marked) == 1:
            marked += [structure for structure in self._structures if structure.is_twin_of(marked[0])]
        return sorted(marked, key=lambda structure: structure.side == "right") if self._both_sides else marked

    def _take_first(self) -> None:
        """Enter in the search field takes what is left, if that is one structure or, for both sides, one pair."""
        left = [place for place in range(len(self._structures)) if not self.table.isRowHidden(place)]
        if 0 < len(left) <= 1 + self._both_sides:
            self.table.selectRow(left[0])
            self.accept()

    def accept(self) -> None:
        if self._both_sides and len(self.chosen) != 2:
            self.problem.setText("Its twin is not known. Mark the left label and the right one, with Ctrl+click.")
        elif not self._doubt or ask(self, self._doubt, KEEP_NAMES):
            super().accept()

    def _rename(self, scheme: str | Path | None) -> None:
        if scheme == BROWSE:
            name = QFileDialog.getOpenFileName(self, "Colour table")[0]
            scheme = Path(name) if name else None
            self._schemes.setdefault(scheme, Path(name).name)
            self.scheme.offer(self._schemes)
        try:
            named = with_scheme(self._visit, scheme)
            self._doubt = named.labelling.doubt_of_names
            self.problem.setText(self._doubt)
        except InputError as error:
            named = with_scheme(self._visit, scheme := None)
            self._doubt = ""
            self.problem.setText(str(error))
        # The deep structures come first, as most users come for one.
        self._structures = sorted(
            named.structures, key=lambda structure: (structure.kind is None, structure.kind or "", structure.side or "")
        )
        self.scheme.display(scheme)
        columns = slice(0 if len(self._visit.labelling.layers) > 1 else 1, None)
        rows = [
            [str(structure.layer), str(structure.label), structure.name, Worded.rounded(structure.millilitres, 2)][
                columns
            ]
            for structure in self._structures
        ]
        self.table.fill(Grid(["layer", "label", "name", "volume (ml)"][columns], rows))  # type: ignore[arg-type]
        self.table.clearSelection()
        self._filter(self.search.text())

    def _filter(self, text: str) -> None:
        for place, structure in enumerate(self._structures):
            self.table.setRowHidden(place, text.casefold() not in f"{structure.label} {structure.name}".casefold())
