"""The list of landmarks: go to one, or delete it."""

from __future__ import annotations

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent

from homolog.core.report.wording import Cell, Grid, Worded
from homolog.core.view.matching import MatchView
from homolog.widgets.parts import Follower, button, column, explained, label, row
from homolog.widgets.table import GridTable

HINT = "Landmarks correct a match. Take the Landmark tool, click the same place on each shape or scan, and run again."


class LandmarksPanel(Follower):
    def __init__(self, view: MatchView) -> None:
        super().__init__(view.changed)
        self._view = view
        self._listed: list[tuple[int, str]] = []
        self.table = GridTable()
        self.table.itemSelectionChanged.connect(self._find)
        self.delete = button("Delete", self._delete, "Delete the chosen landmark (Del)")
        self.clear = button("Delete all", lambda: view.edit("delete landmarks", view.project.without_landmarks()))
        self.setLayout(column((self.table, 1), row(self.delete, self.clear, None), label(HINT, quiet=True), margin=6))
        explained(self, "landmarks")

    def refresh(self) -> None:
        shapes = self._view.project.shapes
        marks = [(index, name) for index, shape in enumerate(shapes) for name in shape.landmarks]
        self._listed = sorted(marks, key=lambda mark: (len(mark[1]), mark[1]))
        rows: list[list[Cell]] = [
            [name, shapes[index].name, *(Worded.rounded(value, 1) for value in shapes[index].landmarks[name])]
            for index, name in self._listed
        ]
        self.table.fill(Grid(["name", "on", "x (mm)", "y (mm)", "z (mm)"], rows))
        self.delete.setEnabled(bool(self.table.selectedItems()))
        self.clear.setEnabled(bool(rows))

    def _find(self) -> None:
        self.delete.setEnabled(chosen := bool(self.table.selectedItems()))
        if chosen:
            index, name = self._listed[self.table.currentRow()]
            self._view.first_scan = index if index in self._view.scans else self._view.first_scan
            self._view.go_to(index, self._view.project.shapes[index].landmarks[name])

    def _delete(self) -> None:
        if self.table.selectedItems():
            without = self._view.project.without_landmark(*self._listed[self.table.currentRow()])
            self._view.edit("delete landmark", without)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is not None and event.key() == Qt.Key.Key_Delete:
            self._delete()
