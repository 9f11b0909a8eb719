"""The space of people, which lies over the Match, the Patient or the Study page and shows that page's result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_drawn, write_many, write_one
from homolog.app.gui.pages.page import Page
from homolog.app.gui.readying import ready_people
from homolog.app.gui.shell import Shell
from homolog.app.gui.tasks import Steps
from homolog.core.analysis.people.api import people_space
from homolog.core.analysis.people.gathering import Matched
from homolog.core.analysis.people.lasso import with_lasso_column
from homolog.core.analysis.people.newcomers import read_newcomer
from homolog.core.analysis.people.space import FIRST_AXES, PeopleSpace
from homolog.core.analysis.study.result import Cohort
from homolog.core.base.errors import InputError
from homolog.core.base.progress import Progress
from homolog.core.io.atomic import write_file
from homolog.core.project.workbook import Slot
from homolog.core.report.people_export import export_people
from homolog.core.view.people import PeopleView, Wanted
from homolog.core.view.people_sources import finished_result, first_structures, mark_name, scan_of_mark
from homolog.core.view.tree import Target
from homolog.core.view.viewing import Headline
from homolog.widgets.panels.people import PeoplePanel
from homolog.widgets.panels.start import Prompt
from homolog.widgets.parts import column, holding
from homolog.widgets.views.scrubber import Scrubber

TASK = "people"
WITHOUT_RESULT = "After a run, each whole shape has a place here."
PLACING = "Placing the shapes…"


class PeoplePage(Page):
    topic = "people"
    side_share = 0.54

    def __init__(self, shell: Shell, hosts: Mapping[str, Page]) -> None:
        self.view = view = PeopleView(shell.document)
        super().__init__(shell, view)
        self._hosts = hosts
        # The page that it lies over, and the result that it last began on.
        self.over: str | None = None
        self._begun: Matched | None = None
        self.panel = self.side = PeoplePanel(view, self.want, self._save_lasso)
        self.scrubber = Scrubber(view)
        self.footer = holding(column(self.scrubber))
        self._waiting = Prompt("")
        self.stand_ins = [self._waiting]
        shell.document.replaced.connect(self._forget)
        view.changed.connect(self._find_scan)

    def _forget(self) -> None:
        self.over = self._begun = None

    @property
    def is_on(self) -> bool:
        return self.over == self.shell.document.workbook.page

    @property
    def host(self) -> Page:
        return self._hosts[self.over or "match"]

    @property
    def slot(self) -> Slot:
        return self.host.slot

    @property
    def judged(self) -> str:
        return self.host.judged

    @property
    def running(self) -> bool:
        return TASK in self.shell.tasks.running or self.host.running

    def cancel(self) -> None:
        self.shell.tasks.cancel(TASK)
        self.host.cancel()
        if self.view.space is None:
            self.view.set(obstacle="Stopped. Choose a shape to go on.")

    def headline(self) -> Headline:
        return self.host.headline()

    def may_use(self) -> bool:
        return self.host.may_use()

    def stand_in(self) -> QWidget | None:
        return self._waiting if self.view.space is None else None

    def take(self, paths: Sequence[Path]) -> None:
        """New subjects, who are placed without a new fit."""

        def work(result: Matched, space: PeopleSpace, progress: Progress) -> PeopleSpace:
            for path, share in zip(paths, progress.shares(len(paths)), strict=True):
                space = space.placing(read_newcomer(result, path, {}, share), progress=share)
            return ready_people(space)

        def steps(result: Matched, space: PeopleSpace) -> Steps:
            placed = yield from self.shell.tasks.long(TASK, "Placing", partial(work, result, space))
            self.view.show(result, placed)
            self.view.choose(len(placed.ids) - 1)

        if paths and self.view.result is not None and self.view.space is not None:
            self.shell.tasks.start(steps(self.view.result, self.view.space))

    def follow(self) -> None:
        """While it is on, it keeps up with its page's result."""
        result = finished_result(self.shell.document.workbook)
        if result is None and (self._begun is not None or not self.view.obstacle):
            self._begun = None
            self.view.show(None, None, WITHOUT_RESULT)
        elif result is not None and result is not self._begun:
            self._begun = result
            self.panel.can_save_lasso = isinstance(result, Cohort) and result.sheet is not None
            self.view.show(result, None, PLACING)
            wanted = self.view.wanted
            if wanted.structures not in self.view.structure_choices:
                wanted = replace(wanted, structures=first_structures(result))
            self.want(wanted)

    def want(self, wanted: Wanted) -> None:
        view = self.view
        # Other axes need no new modes.
        known = view.space if replace(view.wanted, axes=wanted.axes) == wanted else None
        keeps_axes = wanted.axes == view.wanted.axes

        def work(result: Matched, progress: Progress) -> PeopleSpace:
            structures = wanted.structures if len(view.structure_choices) > 1 else ()
            space = known or people_space(result, structures=structures, keep_size=wanted.keep_size, progress=progress)
            try:
                return ready_people(space.on_axes(*wanted.axes, progress=progress))
            except InputError:
                # They may be those of another result.
                if not keeps_axes:
                    raise
                return ready_people(space.on_axes(*FIRST_AXES))

        def steps(result: Matched) -> Steps:
            view.wanted = wanted
            try:
                space = yield from self.shell.tasks.long(TASK, "People", partial(work, result))
            except InputError as error:
                view.show(result, None, f"{error.cause[0].upper()}{error.cause[1:]}. {error.remedy}.")
            else:
                view.show(result, space)

        if view.result is not None:
            if known is None:
                view.show(view.result, None, PLACING)
            self.shell.tasks.start(steps(view.result))

    def choose_target(self, target: Target) -> bool:
        """Whether that row of the project tree has a mark."""
        name = mark_name(self.shell.document.workbook, target)
        space = self.view.space
        if space is None or name not in space.ids:
            return False
        self.view.choose(space.ids.index(name))
        return True

    def _find_scan(self) -> None:
        view = self.view

        def steps(space: PeopleSpace, row: int) -> Steps:
            try:
                layers = yield partial(scan_of_mark, self.shell.document.workbook, space, row)
            except InputError as error:
                self.shell.say(f"The scan of {space.ids[row]} cannot be shown. {error}")
                return
            if layers and view.space is not None and (view.space.ids, view.chosen) == (space.ids, row):
                view.set(scans=layers, slicing=view.slicing.reset())

        if view.space is not None and view.chosen is not None:
            self.shell.tasks.start(steps(view.space, view.chosen))

    def _save_lasso(self) -> None:
        view = self.view
        work = self.shell.document.workbook.study
        if work.cohort is not None and view.space is not None and view.lassoed is not None:
            cohort, space, heading = with_lasso_column(work.cohort, view.space, view.lassoed)
            self._begun = cohort
            view.colour_by = heading
            view.show(cohort, ready_people(space))
            view.clear_marks()
            self.shell.document.edit("study", "save the lasso", replace(work, cohort=cohort))
            self.shell.say(f"The study has a new column, {heading}.")

    def handlers(self) -> dict[str, Handler]:
        view = self.view

        def has_space() -> object:
            return view.space

        def of_host(name: str) -> Handler:
            return Handler(lambda: self.host.handlers()[name].run(), lambda: self.host.handlers()[name].enabled())

        def tool(name: str) -> Handler:
            return Handler(partial(view.set, tool=name), has_space, lambda: view.tool == name)

        def browse() -> None:
            self.take(self.shell.places.choose_files("The new subject"))

        return {
            "Run": of_host("Run"),
            "Report": of_host("Report"),
            "Pick": tool("pick"),
            "Select": tool("select"),
            "Clear marks": Handler(view.clear_marks, has_space),
            **self.sample_handlers(self.scrubber),
            "Place a subject": Handler(browse, has_space),
            "Export": Handler(partial(self._write, self._export), has_space),
            "Save animation": Handler(partial(self._write, self._animate), has_space),
        }

    def _write(self, write: Callable[[PeopleSpace], None]) -> None:
        if self.view.space is not None and self.may_use():
            write(self.view.space)

    def _export(self, space: PeopleSpace) -> None:
        cross = self.view.cross
        write_many(self.shell, partial(export_people, space, at=[] if cross is None else [cross.tolist()]))

    def _animate(self, space: PeopleSpace) -> None:
        dragged, colour_by, camera = self.view.path, self.view.shown_colour, self.view.viewpoint.camera

        def write(file: Path) -> None:
            from homolog.core.viz.people_figure import path_animation, usual_path

            write_file(
                file, path_animation(space, usual_path(space) if dragged is None else dragged, colour_by, camera)
            )

        write_one(self.shell, "path.gif", write)

    def save_figure(self) -> None:
        view = self.view
        space, colour_by = view.space, view.shown_colour
        marked = {"scene": view.scene, "cross": view.cross, "ringed": view.ringed, "camera": view.viewpoint.camera}
        options: dict[str, Any] = marked if view.ringed or view.cross is not None else {}

        def draw(width: float) -> Any:
            from homolog.core.viz.people_figure import people_figure

            assert space is not None
            return people_figure(space, colour_by, width=width, **options)

        write_drawn(self.shell, "The plot, with any shape that is marked", draw)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"over": self.over}

    def restore_state(self, saved: dict[str, Any]) -> None:
        self.over = saved.get("over") if saved.get("over") in self._hosts else None
        super().restore_state(saved)
