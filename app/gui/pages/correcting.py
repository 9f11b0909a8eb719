"""The actions on a patient's MRI: its tools, its keys as in ITK-SNAP, and the exports of its labels."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from homolog.app.gui.actions import Handler
from homolog.app.gui.outputs import write_one
from homolog.app.gui.scans import agreed_series
from homolog.app.gui.shell import Shell
from homolog.core.anatomy.corrections import label_name
from homolog.core.anatomy.visit import Visit
from homolog.core.base.errors import listed
from homolog.core.io.label_export import export_dicom_seg, export_labels
from homolog.core.view.comparing import Comparison
from homolog.core.view.mri import Tool
from homolog.core.view.patient import PatientView
from homolog.widgets.dialogs import ask


def mri_handlers(shell: Shell, view: PatientView) -> dict[str, Handler]:
    mri = view.mri

    def on_mri(run: Callable[[], object], also: Callable[[], object] = lambda: True) -> Handler:
        return Handler(run, lambda: view.shows_mri and also())

    def tool(name: Tool) -> Handler:
        return Handler(partial(mri.set, tool=name), lambda: view.shows_mri, lambda: view.shows_mri and mri.tool == name)

    def toggle(name: str) -> Handler:
        def is_on() -> bool:
            return getattr(mri, name)

        return Handler(lambda: mri.set(**{name: not is_on()}), lambda: view.shows_mri, is_on)

    def resize(steps: int) -> Handler:
        """With the crosshair, its keys zoom."""
        return on_mri(
            lambda: mri.set(brush=mri.brush.resized(mri.brush.diameter + steps)), lambda: mri.tool != "crosshair"
        )

    def has_visits() -> bool:
        return len(mri.work.visits) > 1

    def comparing(kind: Comparison) -> Handler:
        return Handler(
            lambda: mri.compare("alone" if mri.comparison == kind else kind),
            lambda: view.shows_mri and mri.other and (kind, mri.other.id) in mri.comparisons,
            lambda: mri.comparison == kind,
        )

    def exporting(export: Callable[[Shell, Visit, str], None]) -> Handler:
        """Of several visits, the one that is meant must be on show."""
        return Handler(
            lambda: export(shell, mri.visit, _file_stem(view)),
            lambda: view.shows_mri or (mri.available and not has_visits()),
        )

    return {
        "MRI and labels": Handler(
            lambda: view.set(prefers_mri=not view.shows_mri), lambda: mri.available, lambda: view.shows_mri
        ),
        "Crosshair": tool("crosshair"),
        "Brush": tool("brush"),
        "Eraser": tool("eraser"),
        "Larger brush": resize(1),
        "Smaller brush": resize(-1),
        "3D brush": Handler(
            lambda: mri.set_brush(ball=not mri.brush.ball), lambda: view.shows_mri, lambda: mri.brush.ball
        ),
        "Next label": on_mri(partial(mri.step_label, 1)),
        "Previous label": on_mri(partial(mri.step_label, -1)),
        "Discard this visit's corrections": on_mri(mri.discard_corrections, lambda: mri.visit.labelling.edits),
        "Show labels": toggle("shows_labels"),
        "Show crosshair": toggle("shows_crosshair"),
        "More fill": on_mri(partial(mri.step_fill, 1)),
        "Less fill": on_mri(partial(mri.step_fill, -1)),
        "Centre on crosshair": on_mri(lambda: mri.navigate(mri.navigation.centred())),
        "Reset contrast": on_mri(mri.reset_window),
        "Next doubtful place": on_mri(mri.next_doubt, lambda: mri.doubts),
        "Next visit": on_mri(partial(mri.step_visit, 1), has_visits),
        "Previous visit": on_mri(partial(mri.step_visit, -1), has_visits),
        "Flip to the other visit": on_mri(mri.flip, has_visits),
        "Side by side": comparing("beside"),
        "Difference": comparing("difference"),
        "Export label volume": exporting(_export_volume),
        "Export DICOM-SEG": exporting(_export_seg),
    }


def _file_stem(view: PatientView) -> str:
    visits = view.work.visits
    return f"labels_visit{visits.index(view.mri.visit) + 1}" if len(visits) > 1 else "labels"


def _may_lack_withheld(shell: Shell, visit: Visit) -> bool:
    """The file must not be taken for a whole copy of the one that was given."""
    names = [label_name(visit.labelling, label) for label in visit.labelling.withheld]
    text = f"A project keeps no label wide enough to show a face, so the file will lack: {listed(names)}."
    return not names or bool(ask(shell.parent, text, "Export the rest"))


def _export_volume(shell: Shell, visit: Visit, stem: str) -> None:
    if _may_lack_withheld(shell, visit):
        write_one(shell, f"{stem}.nii.gz", partial(export_labels, visit, overwrite=True))


def _export_seg(shell: Shell, visit: Visit, stem: str) -> None:
    if _may_lack_withheld(shell, visit) and (series := agreed_series(shell, visit, "DICOM-SEG")):
        write_one(shell, f"{stem}.dcm", partial(export_dicom_seg, visit, series, overwrite=True))
