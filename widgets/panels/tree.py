"""The project tree, with the notes on the input that is marked in it."""

from __future__ import annotations

from typing import Any

from PyQt6.QtCore import QModelIndex, QPoint, QRect, QSignalBlocker, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QFont, QFontMetrics, QResizeEvent
from PyQt6.QtWidgets import QFrame, QStyle, QStyledItemDelegate, QTreeWidget, QTreeWidgetItem, QWidget

from homolog.core.view.tree import Node
from homolog.widgets.parts import column, explained, label, tip
from homolog.widgets.theme import Role, icon

ICONS = {
    "person": "account-outline",
    "visit": "calendar-blank-outline",
    "structure": "brain",
    "table": "table",
    "match": "set-center",
    "study": "account-group-outline",
    "segmenting": "draw",
}
NODE = Qt.ItemDataRole.UserRole
WRAPPED = Qt.TextFlag.TextWordWrap
INDENT = 12
ICON = 16


class _Rows(QStyledItemDelegate):
    """A title, and under it a detail that wraps, so that no number in it is cut."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree

    def _small(self) -> QFont:
        font = self._tree.font()
        font.setPointSizeF(font.pointSizeF() - 0.5)
        return font

    def _detail_height(self, node: Node, width: int) -> int:
        box = QRect(0, 0, width, 1000)
        return QFontMetrics(self._small()).boundingRect(box, WRAPPED, node.detail).height() if node.detail else 0

    def sizeHint(self, option: Any, index: Any) -> QSize:
        node = index.data(NODE)
        width = self._tree.columnWidth(0) - 2 * INDENT - ICON - 12
        space = 6 if index.parent().isValid() else 12
        return QSize(60, self._tree.fontMetrics().height() + self._detail_height(node, width) + space)

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        node = index.data(NODE)
        palette = self._tree.palette()
        section = not index.parent().isValid()
        line = self._tree.fontMetrics().height()
        box = option.rect.adjusted(3, 6 if section else 3, -3, 0)
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver) and not section:
            painter.fillRect(option.rect, palette.midlight())
        if node.kind:
            icon(ICONS[node.kind], Role.Link if node.current else Role.PlaceholderText).paint(
                painter, box.x(), box.y(), ICON, line
            )
            box.setLeft(box.left() + ICON + 6)
        font = self._tree.font()
        font.setBold(node.current or section)
        painter.setFont(font)
        painter.setPen(palette.color(Role.PlaceholderText if section else Role.Link if node.current else Role.Text))
        painter.drawText(box, 0, QFontMetrics(font).elidedText(node.title, Qt.TextElideMode.ElideMiddle, box.width()))
        painter.setFont(self._small())
        painter.setPen(palette.placeholderText().color())
        painter.drawText(box.adjusted(0, line, 0, 0), WRAPPED, node.detail)
        painter.restore()


class ProjectTree(QWidget):
    """Each signal gives a row's target: when it is `marked`, `chosen` by a click or Enter, or `opened` by two."""

    marked = pyqtSignal(object)
    chosen = pyqtSignal(object)
    opened = pyqtSignal(object)
    menu_wanted = pyqtSignal(object, QPoint)

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Node] = []
        self.items: dict[object, QTreeWidgetItem] = {}
        self._unfolded: dict[str, bool] = {}
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setFrameShape(QFrame.Shape.NoFrame)
        self.tree.setIndentation(INDENT)
        self._rows = _Rows(self.tree)
        self.tree.setItemDelegate(self._rows)
        self.tree.setVerticalScrollMode(self.tree.ScrollMode.ScrollPerPixel)
        self.tree.setStyleSheet("QTreeView { background: palette(window); show-decoration-selected: 0 }")
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.setAccessibleName("Project")
        self.tree.currentItemChanged.connect(self._mark)
        self.tree.itemClicked.connect(lambda item: self._tell(self.chosen, item))
        self.tree.itemDoubleClicked.connect(lambda item: self._tell(self.opened, item))
        self.tree.customContextMenuRequested.connect(self._want_menu)
        for signal, unfolded in ((self.tree.itemExpanded, True), (self.tree.itemCollapsed, False)):
            signal.connect(lambda item, unfolded=unfolded: self._unfolded.update({item.text(0): unfolded}))
        self.notes = label(quiet=True)
        self.notes.setMargin(8)
        self.notes.hide()
        self.setLayout(column((self.tree, 1), self.notes))
        self.setMinimumWidth(170)
        explained(self, "tree")

    def _node(self) -> Node | None:
        item = self.tree.currentItem()
        return item.data(0, NODE) if item else None

    def _tell(self, signal: Any, item: QTreeWidgetItem | None) -> None:
        if item is not None and (target := item.data(0, NODE).target):
            signal.emit(target)

    def _mark(self) -> None:
        self._show_notes()
        self._tell(self.marked, self.tree.currentItem())

    def _show_notes(self) -> None:
        node = self._node()
        self.notes.setText(" ".join(node.notes) if node else "")
        self.notes.setVisible(bool(self.notes.text()))

    def _want_menu(self, place: QPoint) -> None:
        if (node := self._node()) and node.target:
            self.menu_wanted.emit(node.target, self.tree.mapToGlobal(place))

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._tell(self.chosen, self.tree.currentItem())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._rows.sizeHintChanged.emit(QModelIndex())

    def show_nodes(self, nodes: list[Node], marked: object) -> None:
        """`marked` is the target of the input that the menus act on."""
        if nodes == self.nodes:
            return
        self.nodes = nodes
        before = self._node()
        bar = self.tree.verticalScrollBar()
        assert bar is not None
        scrolled = bar.value()
        with QSignalBlocker(self.tree):
            self.tree.clear()
            self.items = {}
            for node in nodes:
                self._add(node, self.tree)
            kept = before.target if before and before.target and before.target[0] != "input" else marked
            self.tree.setCurrentItem(self.items.get(kept))
        bar.setValue(scrolled)
        self._show_notes()

    def _add(self, node: Node, parent: Any) -> None:
        item = self.items[node.target or node.title] = QTreeWidgetItem(parent, [node.title])
        item.setData(0, NODE, node)
        if node.target:
            item.setToolTip(0, tip("\n".join(filter(None, [node.title, node.detail, *node.notes]))))
        for child in node.children:
            self._add(child, item)
        item.setExpanded(self._unfolded.get(node.title, not node.folded))
