"""A folder of subjects as their table: BIDS, or FreeSurfer's SUBJECTS_DIR."""

from __future__ import annotations

import re
from pathlib import Path

from homolog.core.base.errors import InputError
from homolog.core.io.bids import PARTICIPANTS, bids_sheet
from homolog.core.io.sheets import Sheet, read_sheet, sheet_of_records

LABELS = "mri/aseg.mgz"
# The first that the folder has gives the variables.
TABLES = (PARTICIPANTS, "qdec/long.qdec.table.dat", "qdec/qdec.table.dat")
TEMPLATES = re.compile(r"fsaverage.*|cvs_avg35.*|[lr]h\.EC_average|V1_average|bert")
BIDS_VISIT = re.compile(r"(sub-[^_]+)_ses-.+")


def folder_sheet(folder: Path) -> Sheet:
    """Its first column names the rows, or their people if it has a column of sessions."""
    names = sorted(path.parents[1].name for path in folder.glob(f"*/{LABELS}"))
    if names := [name for name in names if not TEMPLATES.fullmatch(name)]:
        return _freesurfer_sheet(folder, names)
    if not any(folder.glob("sub-*/")):
        remedy = "Give a BIDS folder, a FreeSurfer subjects folder or a table"
        raise InputError(folder, f"it has no folders sub-*, and none with {LABELS}", remedy)
    return bids_sheet(folder)


def _freesurfer_sheet(folder: Path, names: list[str]) -> Sheet:
    """Where the longitudinal stream was run, its folders stand for the visits, and the others are only its steps."""
    longitudinal = [name for name in names if ".long." in name]
    table = next((folder / name for name in TABLES if (folder / name).is_file()), None)
    rows = {}
    if table is not None:
        sheet = read_sheet(table, [["fsid", "participant_id", "id"]])
        for name, (line, cells) in zip(sheet.ids, sheet.rows, strict=True):
            pairs = zip(sheet.headings, cells, strict=True)
            rows[name] = line, {heading: cell for heading, cell in pairs if heading not in (*sheet.found, "fsid-base")}
    records = []
    for name in longitudinal or names:
        visit, _, base = name.partition(".long.")
        person = base or (found[1] if (found := BIDS_VISIT.fullmatch(visit)) else visit)
        if rows and not {visit, person} & rows.keys():
            continue
        line, columns = rows.get(visit) or rows.get(person) or (0, {})
        records.append((line, {"id": visit, "person": person} | columns | {"file": f"{name}/{LABELS}"}))
    if not records:
        raise InputError(table, "it names none of the subjects' folders", "Check its first column")
    has_visits = len({record["person"] for _, record in records}) < len(records)
    stream = "longitudinal" if longitudinal else "cross-sectional"
    note = f"The subjects were the aseg.mgz files of a FreeSurfer folder, from its {stream} stream."
    if unlisted := len(longitudinal or names) - len(records):
        note += f" Its table did not list {unlisted} more."
    sheet = sheet_of_records(folder / (table.name if table else PARTICIPANTS), records, note)
    return sheet.keyed_by("id", "person") if has_visits else sheet.without_columns(["person"])
