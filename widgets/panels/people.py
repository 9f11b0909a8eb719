"""The space of people with its choices and its keys. It is the same on every page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt6.QtWidgets import QCheckBox, QGridLayout

from homolog.core.view.people import PeopleView, Wanted
from homolog.core.viz.people_picture import colour_choices, frame_of
from homolog.widgets.parts import Choice, Follower, button, column, explained, label, row
from homolog.widgets.views.legend import LegendBar
from homolog.widgets.views.people_plot import PeoplePlot


class PeoplePanel(Follower):
    def __init__(self, view: PeopleView, want: Callable[[Wanted], None], save_lasso: Callable[[], None]) -> None:
        super().__init__(view.redrawn)
        self._view = view
        self._want = want
        self._drawn: object = self
        self.can_save_lasso = False
        self.plot = PeoplePlot(view)
        self.structures = Choice({}, lambda name: want(replace(view.wanted, structures=name)), "What is compared")
        self.with_size = QCheckBox("With size")
        self.with_size.clicked.connect(lambda kept: want(replace(view.wanted, keep_size=kept)))
        self.colour_by = Choice({}, lambda name: view.set(colour_by=name), "What colours the marks")
        self.axes = [Choice({}, partial(self._choose_axis, axis)) for axis in range(2)]
        self.save = button("Save as a column", save_lasso, "Keep who is inside the lasso with the study's columns")
        self.legend = LegendBar()
        self.notes = label(quiet=True)
        grid = QGridLayout()
        lines = (
            (("Across", self.axes[0]), ("Up", self.axes[1])),
            (("Shape", self.structures), ("Colour", self.colour_by)),
        )
        for line, pairs in enumerate(lines):
            for place, (title, choice) in enumerate(pairs):
                choice.setAccessibleName(title)
                grid.addWidget(label(title, wrap=False), line, 3 * place)
                grid.setColumnStretch(3 * place + 1, 1)
                grid.addLayout(
                    row((choice, 1), *([self.with_size] if choice is self.structures else [])), line, 3 * place + 1
                )
        self.setLayout(column(grid, (self.plot, 1), row((self.legend, 1), self.save), self.notes, margin=6))
        explained(self, "people")

    def _choose_axis(self, axis: int, name: str) -> None:
        self._want(self._view.with_axis(axis, name))

    def refresh(self) -> None:
        view = self._view
        space = view.space
        self.plot.follow()
        if (drawn := (view.result, space, view.wanted, space and view.colours, view.lassoed is None)) == self._drawn:
            return
        self._drawn = drawn
        self.structures.offer(view.structure_choices)
        self.structures.display(view.wanted.structures)
        self.with_size.setChecked(view.wanted.keep_size)
        for axis, choice in enumerate(self.axes):
            choice.offer(view.axis_choices(axis))
            choice.display(view.shown_axes[axis] if space else None)
        self.colour_by.offer({name: name for name in colour_choices(space)} if space else {})
        self.colour_by.display(view.shown_colour)
        for choice in (self.structures, self.colour_by, *self.axes):
            choice.setEnabled(choice.count() > 1)
        self.save.setVisible(self.can_save_lasso and view.lassoed is not None)
        self.legend.setVisible(bool(space and view.colours.legend.title))
        if space is not None:
            self.legend.set_legend(view.colours.legend)
        self.notes.setText(" ".join(frame_of(space).notes) if space else "")
