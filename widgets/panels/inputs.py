"""The list of inputs, with what is known about the chosen one."""

from __future__ import annotations

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QListWidget, QListWidgetItem

from homolog.core.geometry.repair import counted
from homolog.core.report import wording
from homolog.widgets.parts import Panel, column, label, tip
from homolog.widgets.state import ViewState


class InputsPanel(Panel):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self._listed: tuple[object, ...] = ()
        self.list = QListWidget()
        self.notes = label(quiet=True)
        title = label("Inputs")
        title.setStyleSheet("font-weight: bold")
        self.list.setSpacing(2)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.currentRowChanged.connect(self._show_notes)
        self.setLayout(column(title, (self.list, 1), self.notes))

    @property
    def chosen(self) -> int:
        return max(min(self.list.currentRow(), len(self.state.project.views) - 1), 0)

    def refresh(self) -> None:
        views = self.state.project.views
        chosen = self.chosen
        if views == self._listed:
            return
        self._listed = views
        with QSignalBlocker(self.list):
            self.list.clear()
            for index, view in enumerate(views):
                remarks = "  (reference)" * (not index)
                notes = f", {counted(len(view.notes), 'note')}" * bool(view.notes)
                item = QListWidgetItem(f"{view.name}{remarks}\n{wording.describe(view)}{notes}")
                item.setToolTip(tip("\n".join([view.name, *view.notes])))
                self.list.addItem(item)
            self.list.setCurrentRow(chosen)
        self._show_notes()

    def _show_notes(self) -> None:
        views = self.state.project.views
        self.notes.setText(" ".join(views[self.chosen].notes) if views else "")
        self.notes.setVisible(bool(self.notes.text()))
