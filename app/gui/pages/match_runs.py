"""A match in the background: the questions before it, and its results as they come."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from homolog.app.gui.readying import ready_match
from homolog.app.gui.shell import Shell
from homolog.core.analysis.matching import run
from homolog.core.analysis.matching.explore import with_styles_of
from homolog.core.analysis.matching.inputs import check_inputs
from homolog.core.analysis.matching.labels import RegionLabels
from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.matching.settings import Settings
from homolog.core.base.errors import InputError, Question
from homolog.core.base.progress import Progress
from homolog.core.project.structures import structure_title
from homolog.core.view.matching import MatchView
from homolog.widgets import dialogs

SECONDS_BETWEEN_VIEWS = 0.6
Results = Callable[[Progress], Iterator[Match]]


@dataclass(eq=False)
class _Live:
    """The worker writes `latest`. `styled` is the result whose names and colours the user last set."""

    styled: Match | None
    latest: Match | None = None
    shown: Match | None = None
    labels: RegionLabels | None = None

    def follow(self, results: Results, progress: Progress) -> None:
        """Readying a result takes as long as a block of sweeps, so only those are readied that will be shown."""
        result = None
        readied_at = -SECONDS_BETWEEN_VIEWS
        for result in results(progress):
            if time.monotonic() - readied_at > SECONDS_BETWEEN_VIEWS:
                self._offer(result)
                readied_at = time.monotonic()
        if result is not None:
            self._offer(result)

    def _offer(self, result: Match) -> None:
        ready_match(result)
        self.latest = result


class MatchRuns:
    """`edit_properties` lets the user change the input of an index, and says whether they did."""

    def __init__(self, shell: Shell, view: MatchView, edit_properties: Callable[[int], bool]) -> None:
        self._shell = shell
        self._view = view
        self._edit_properties = edit_properties

    def start(self) -> None:
        project = self._view.project
        try:
            check_inputs(project.views, project.settings)
        except Question as question:
            if self._settle(question):
                self.start()
        except InputError as error:
            dialogs.tell(self._shell.parent, str(error))
        else:
            self._begin(lambda progress: run.run(project.views, project.settings, progress, project.correspondence))

    def _settle(self, question: Question) -> bool:
        project = self._view.project
        if question.option == "mirror":
            if (mirror := dialogs.ask_mirror(self._shell.parent, question)) is not None:
                self._view.edit("choose mirroring", project.with_settings(replace(project.settings, mirror=mirror)))
            return mirror is not None
        meshes = {
            f"Set the unit of {shape.name}": index
            for index, shape in enumerate(project.shapes)
            if shape.mask is None and (not index or shape.name == question.subject)
        }
        answer = dialogs.ask(self._shell.parent, f"{question.subject}: {question.cause}.", *meshes)
        return answer is not None and self._edit_properties(meshes[answer])

    def go_on(self) -> None:
        """Finish a run that was stopped, or extend one that has finished."""
        project = self._view.project
        if (result := self._view.result) is not None:
            if result.finished:
                result = run.with_more_samples(result, Settings().samples)
                settings = replace(project.settings, samples=result.settings.samples)
                self._shell.document.put(self._view.slot, project.with_settings(settings).with_result(result))
            self._begin(partial(run.resume, result))

    def _begin(self, results: Results) -> None:
        """It goes on with its own structure, also if the user turns to another."""
        slot = self._view.slot
        tasks = self._shell.tasks
        tasks.cancel(slot)
        live = _Live(self._view.project.result)
        title = structure_title(self._view.project) or "Match"
        tasks.start(tasks.long(slot, title, partial(live.follow, results), partial(self._show, slot, live)))

    def _show(self, slot: int, live: _Live) -> None:
        if (result := live.latest) is None or result is live.shown:
            return
        project = self._shell.document.workbook.matches[slot]
        if project.result is not None and project.result.labels is not live.labels:
            live.styled = project.result
        live.shown = result
        # Names are laid anew on each stage from where the user put them, as regions wander during the warm-up.
        result = with_styles_of(result, live.styled) if live.styled else result
        live.labels = result.labels
        self._shell.document.put(slot, project.with_result(result))
