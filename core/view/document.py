"""The open workbook, with a history of edits for each of its parts."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from typing import Any

from psygnal import Signal

from homolog.core.project.project import Project
from homolog.core.project.workbook import Slot, Workbook, visits_in

MOST_EDITS = 50


@dataclass
class _Step:
    """What an edit was called, and the part as it was on its other side. It changed the visits of these ids."""

    text: str
    part: Any
    visit_ids: set[str]


class Document:
    """`changed` follows every change, and `replaced` comes before it when another workbook is opened."""

    changed = Signal()
    replaced = Signal()

    def __init__(self) -> None:
        self.workbook = self._saved = Workbook()
        # An example that the user has not edited can be made again, so nothing is lost with it.
        self._disposable = False
        self._undoable: dict[Slot, deque[_Step]] = defaultdict(lambda: deque(maxlen=MOST_EDITS))
        self._redoable: dict[Slot, deque[_Step]] = defaultdict(deque)
        self._gesture: object = None

    @property
    def unsaved(self) -> bool:
        return not (self._disposable or self.workbook.is_empty or self.workbook.parts == self._saved.parts)

    def open(self, workbook: Workbook, *, saved: bool = True, disposable: bool = False) -> None:
        self.workbook = workbook
        self._saved = workbook if saved else Workbook()
        self._disposable = disposable
        self._undoable.clear()
        self._redoable.clear()
        self.replaced.emit()
        self.changed.emit()

    def mark_saved(self, workbook: Workbook) -> None:
        self._saved = workbook
        self._disposable = False
        self.changed.emit()

    def show(self, page: str, match: int | None = None) -> None:
        self.workbook = replace(self.workbook, page=page, shown=self.workbook.shown if match is None else match)
        self.changed.emit()

    def put(self, slot: Slot, part: Any) -> None:
        """What a run has computed, which is no edit."""
        self.workbook = self.workbook.with_part(slot, part)
        self.changed.emit()

    def edit(self, slot: Slot, text: str, part: Any, gesture: object = None) -> None:
        """Edits of one `gesture`, such as a drag or a typed word, are undone together."""
        if gesture is None or gesture != self._gesture or not self._undoable[slot]:
            self._undoable[slot].append(_Step(text, self.workbook.part(slot), set()))
        known = self.workbook.visits
        self._undoable[slot][-1].visit_ids |= {
            visit.id for visit in visits_in(part) if known.get(visit.id) is not visit
        }
        self._redoable[slot].clear()
        self._gesture = gesture
        self._disposable = False
        self.put(slot, part)

    def next_undo(self, slot: Slot) -> str:
        return self._undoable[slot][-1].text if self._undoable[slot] else ""

    def next_redo(self, slot: Slot) -> str:
        return self._redoable[slot][-1].text if self._redoable[slot] else ""

    def undo(self, slot: Slot) -> None:
        self._step(slot, self._undoable[slot], self._redoable[slot])

    def redo(self, slot: Slot) -> None:
        self._step(slot, self._redoable[slot], self._undoable[slot])

    def _step(self, slot: Slot, source: deque[_Step], target: deque[_Step]) -> None:
        step = source.pop()
        now = self.workbook.part(slot)
        target.append(_Step(step.text, now, step.visit_ids))
        self._gesture = None
        part = now.as_before(step.part) if isinstance(now, Project) else step.part
        # What other pages have since changed of its visits stays.
        current = {name: visit for name, visit in self.workbook.visits.items() if name not in step.visit_ids}
        self.put(slot, part.with_visits(current) if visits_in(part) else part)
