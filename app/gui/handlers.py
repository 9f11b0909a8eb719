"""What the actions do that are the same on every page."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QSettings
from PyQt6.QtWidgets import QWidget

from homolog.app.gui.actions import Handler
from homolog.app.gui.help import widgets_in_front
from homolog.app.gui.pages.page import Page
from homolog.app.gui.workspace import Workspace
from homolog.core.view.viewing import SURFACES, Viewing
from homolog.core.viz.cameras import CAMERAS
from homolog.widgets.theme import THEMES, apply_theme


def theme_handlers() -> dict[str, Handler]:
    def choose(theme: str) -> None:
        QSettings().setValue("theme", theme)
        apply_theme(theme)

    def is_chosen(theme: str) -> bool:
        return QSettings().value("theme", THEMES[0]) == theme

    return {theme: Handler(partial(choose, theme), checked=partial(is_chosen, theme)) for theme in THEMES}


def page_handlers(page: Page, workspace: Workspace) -> dict[str, Handler]:
    document = page.shell.document
    viewing = page.viewing
    of_page = page.handlers()

    def has_views() -> bool:
        return viewing.has_views

    def save_figure() -> None:
        if page.may_use():
            page.save_figure()

    def folding(widget: QWidget) -> Handler:
        return Handler(lambda: widget.setHidden(not widget.isHidden()), checked=lambda: not widget.isHidden())

    def camera(number: int) -> Handler:
        return Handler(
            lambda: viewing.look_from(list(viewing.cameras.values())[number]),
            lambda: viewing.scene.surfaces,
            title=lambda: [*viewing.cameras, *CAMERAS][number],
        )

    return (
        of_page
        | {name: camera(number) for number, name in enumerate(CAMERAS)}
        | {
            "Undo": Handler(
                lambda: document.undo(page.slot),
                lambda: document.next_undo(page.slot),
                title=lambda: f"&Undo {document.next_undo(page.slot)}",
            ),
            "Redo": Handler(
                lambda: document.redo(page.slot),
                lambda: document.next_redo(page.slot),
                title=lambda: f"&Redo {document.next_redo(page.slot)}",
            ),
            "Run": replace(of_page["Run"], enabled=lambda: not page.running and of_page["Run"].enabled()),
            "Cancel": Handler(page.cancel, lambda: page.running),
            "Save figure": Handler(save_figure, has_views),
            "Fit views": Handler(viewing.reset_views),
            "Enlarge view": Handler(partial(_enlarge, viewing), has_views),
            "Radiological convention": Handler(workspace.flip_convention, checked=lambda: viewing.slicing.radiological),
            "Project tree": folding(workspace.tree),
            "Side panel": folding(workspace.sides),
        }
    )


def _enlarge(viewing: Viewing) -> None:
    """The view under the pointer, or else the one with the focus."""
    viewing.toggle_enlarged(next(filter(None, (widget.property("view") for widget in widgets_in_front())), SURFACES))
