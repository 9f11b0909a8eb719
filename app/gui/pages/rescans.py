"""Choosing the files that a noise is estimated from."""

from __future__ import annotations

from pathlib import Path

from homolog.app.gui.shell import Shell
from homolog.widgets.dialogs import tell


def chosen_rescans(shell: Shell) -> list[Path]:
    """Scan, rescan, scan, rescan and so on, person by person."""
    paths: list[Path] = []
    title = "Person {}: choose the scan and its rescan, or Cancel if done"
    while pair := shell.places.choose_files(title.format(len(paths) // 2 + 1)):
        if len(pair) != 2:
            tell(shell.parent, "Choose exactly two files for each person: the scan and its rescan.")
            return []
        paths += pair
    return paths
