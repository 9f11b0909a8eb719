"""A BIDS folder of raw scans or of labels, as a table of subjects."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from homolog.core.base.errors import InputError, listed
from homolog.core.io.cells import read_text
from homolog.core.io.sheets import Sheet, heading_key, read_sheet, sheet_of_records

PARTICIPANTS = "participants.tsv"
PERSON = "participant_id"
SESSION = "session_id"
TIME = "acq_time"
YEARS = "years"
# Labels in any other space have been stretched to a template's size.
OWN_SPACES = (None, "T1w", "anat", "native", "orig", "scanner", "individual")
# What tells two kinds of file of one visit apart, where a run only repeats one.
OF_KIND = ("acquisition", "reconstruction", "echo", "desc", "space", "segmentation", "atlas", "res")
UNKNOWN = "n/a"
SECONDS_PER_YEAR = 365.25 * 86400
Entities = dict[str, Any]
Visit = tuple[str, str]


def bids_sheet(folder: Path) -> Sheet:
    """A row for each visit. Its `note` says which files were taken."""
    files, rule = _chosen(_candidates(folder))
    # A derivative often has no tables of its own.
    roots = [folder, *([folder.absolute().parents[1]] if folder.absolute().parent.name == "derivatives" else [])]
    table = _first_file(roots, PARTICIPANTS)
    people = _rows_by(table, PERSON, "sub-")
    if table and (unlisted := sorted({person for person, _ in files} - people.keys())):
        raise InputError(table, f"it has no row for {listed(unlisted, 5)}", "Add them, or move their folders away")
    units = _units(table)
    records = []
    for person in dict.fromkeys(person for person, _ in files):
        line, columns = people.get(person, (0, {}))
        sessions = _rows_by(_first_file(roots, f"{person}/{person}_sessions.tsv"), SESSION, "ses-")
        visits = {session: path for (whose, session), path in files.items() if whose == person}
        of_visits = {session: sessions.get(session, (0, {}))[1] for session in visits}
        times = {session: _time(roots, (person, session), of_visits[session].pop(TIME, "")) for session in visits}
        for session, years in _years(times).items():
            record = {PERSON: person} | ({SESSION: session} if session else {}) | columns | of_visits[session]
            record = {_with_unit(heading, units): cell for heading, cell in record.items()}
            if session and any(times.values()):
                is_taken = YEARS in map(heading_key, record)
                record[f"{YEARS} since the first visit" if is_taken else YEARS] = years
            records.append((line, record | {"file": visits[session].relative_to(folder.absolute()).as_posix()}))
    without = len(people.keys() - {person for person, _ in files})
    note = f"The subjects came from a BIDS folder. {rule}"
    note += f" Of those in {PARTICIPANTS}, {without} had no such file." if without else ""
    return sheet_of_records(folder / PARTICIPANTS, records, note)


def _candidates(folder: Path) -> dict[Path, Entities]:
    """Its labels if it has any that are in their own space, and else its T1s without a contrast agent."""
    from bids.layout import BIDSLayout, BIDSLayoutIndexer

    indexer = BIDSLayoutIndexer(validate=False, index_metadata=False)
    layout = BIDSLayout(folder.absolute(), validate=False, config=["bids", "derivatives"], indexer=indexer)
    found = layout.get(suffix=["T1w", "dseg"], extension=[".nii", ".nii.gz", ".mgz"], datatype="anat")
    usable = {
        Path(file.path): entities
        for file in found
        if "subject" in (entities := file.get_entities(metadata=False)) and entities.get("space") in OWN_SPACES
        if not entities.get("ceagent") and entities.get("part", "mag") == "mag" and not file.filename.startswith(".")
    }
    labels = {path: entities for path, entities in usable.items() if entities["suffix"] == "dseg"}
    if not usable:
        raise InputError(folder, "it has no sub-*/anat folder with a T1w or a dseg file", "Give the dataset's folder")
    # The plain dseg of fMRIPrep has only the three tissues.
    return {path: entities for path, entities in labels.items() if "aseg" in path.name.lower()} or labels or usable


def _chosen(candidates: dict[Path, Entities]) -> tuple[dict[Visit, Path], str]:
    """For each visit the kind of file that most visits have, and of that the last run. Also that rule in words."""
    by_visit: dict[Visit, list[Path]] = defaultdict(list)
    for path, entities in sorted(candidates.items()):
        session = f"ses-{entities['session']}" if "session" in entities else ""
        by_visit[f"sub-{entities['subject']}", session].append(path)
    kind_of = {path: tuple(str(entities.get(key, "")) for key in OF_KIND) for path, entities in candidates.items()}
    counts = Counter(kind for paths in by_visit.values() for kind in {kind_of[path] for path in paths})

    def rank(path: Path) -> tuple[object, ...]:
        kind = kind_of[path]
        return -counts[kind], len("".join(kind)), kind, -int(candidates[path].get("run", 0))

    chosen = {visit: min(paths, key=rank) for visit, paths in by_visit.items()}
    suffix = next(iter(candidates.values()))["suffix"]
    rule = f"Each visit's {suffix} file was taken."
    if several := sum(len(paths) > 1 for paths in by_visit.values()):
        rule += f" Where there were several ({several} of {len(chosen)} visits), it was the last run"
        rule += " of the kind of acquisition that most visits had."
    if (kinds := len({kind_of[path] for path in chosen.values()})) > 1:
        rule += f" They are of {kinds} kinds of acquisition."
    return chosen, rule


def _first_file(roots: list[Path], name: str) -> Path | None:
    return next((root / name for root in roots if (root / name).is_file()), None)


def _rows_by(table: Path | None, key: str, prefix: str) -> dict[str, tuple[int, dict[str, str]]]:
    """Each row's line and other cells, by its label with the `prefix`."""
    if table is None:
        return {}
    sheet = read_sheet(table, [[key]])
    rows = {}
    for name, (line, cells) in zip(sheet.ids, sheet.rows, strict=True):
        if (label := prefix + name.removeprefix(prefix)) in rows:
            raise InputError(table, f'"{name}" is on two rows', "Keep one, and put what changes into sessions files")
        rows[label] = line, dict(zip(sheet.headings, cells, strict=True))
        del rows[label][1][sheet.found[0]]
    return rows


def _time(roots: list[Path], visit: Visit, of_session: str) -> datetime | None:
    """From the sessions file, or else the first of the visit's scans file."""
    person, session = visit
    written = [of_session]
    scans = _first_file(roots, f"{person}/{session}/{person}_{session}_scans.tsv")
    if of_session in ("", UNKNOWN) and scans is not None:
        sheet = read_sheet(scans, [["filename"]])
        written = sheet.text(TIME) if TIME in sheet.headings else []
    try:
        times = [datetime.fromisoformat(text).replace(tzinfo=None) for text in written if text not in ("", UNKNOWN)]
    except ValueError:
        raise InputError(f"{person} {session}", f"its {TIME} is no date", "Write it like 2020-05-04T10:00:00") from None
    return min(times, default=None)


def _years(times: dict[str, datetime | None]) -> dict[str, str]:
    """In order of time. Only these intervals go on, as a date could identify a person."""
    known = {session: time for session, time in times.items() if time is not None}
    years = {
        session: f"{(time - min(known.values())).total_seconds() / SECONDS_PER_YEAR:.4f}"
        for session, time in sorted(known.items(), key=lambda entry: entry[1])
    }
    return years | {session: UNKNOWN for session in times if session not in known}


def _units(table: Path | None) -> dict[str, str]:
    if table is None or not (sidecar := table.with_suffix(".json")).is_file():
        return {}
    try:
        described = json.loads(read_text(sidecar))
        return {name: str(entry["Units"]) for name, entry in described.items() if "Units" in entry}
    except (ValueError, AttributeError, TypeError):
        raise InputError(sidecar, "it is no JSON that describes columns", "Mend it or remove it") from None


def _with_unit(heading: str, units: dict[str, str]) -> str:
    return f"{heading} ({units[heading]})" if heading in units and not heading.endswith(")") else heading
