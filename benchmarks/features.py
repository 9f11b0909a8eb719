"""The time of each job as a whole command, and again within one process, as Python and the window have it."""

from __future__ import annotations

import contextlib
import io
import os
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from common import RESCANS, cpd_seconds, oasis, oasis_people, print_table, run_parts, seconds
from scipy import ndimage

from homolog.app.cli import main


def jobs(shared: Path, folder: Path) -> dict[str, list[object]]:
    """Later ones read what earlier ones write."""
    people = oasis_people(shared.resolve())
    visits = [oasis(shared, scan) for scan in RESCANS[0]]
    hippocampus = ["--label", 48]
    table, likely = folder / "subjects.csv", folder / "probability.nii.gz"
    rows = [f"{number},{path},{'ab'[number % 2]}" for number, path in enumerate(people[:12])]
    table.write_text("\n".join(["id,file,group", *rows]))
    image = nib.load(people[12])
    blurred = ndimage.gaussian_filter((np.asanyarray(image.dataobj) == 48).astype(np.float32), 1)
    nib.save(nib.Nifti1Image(blurred, image.affine), likely)
    pair, patient, study = (folder / f"{name}.homolog" for name in ("pair", "patient", "study"))
    return {
        "Match two hippocampi and save": ["match", *people[:2], *hippocampus, "--save", pair],
        "Export that": ["export", pair, folder / "pair"],
        "Its report": ["report", pair, folder / "pair.pdf"],
        "A patient's two visits": ["patient", *visits, "--save", patient],
        "Their report": ["report", patient, folder / "patient.pdf"],
        "A study of 12 hippocampi": ["cohort", table, *hippocampus, "--group", "group", "--save", study],
        "Another question of it": ["cohort", study, "--measure", "thickness"],
        "The study's report": ["report", study, folder / "study.pdf"],
        "Score a new subject": ["score", study, people[12], *hippocampus, "--against", "all"],
        "Place its people": ["people", study, "--export", folder / "people"],
        "Mend a probability map": ["segment", likely, "--prior", study, "--out", folder / "mended.nii.gz"],
    }


def every_job(shared: Path, scratch: Path) -> None:
    rows = []
    for name, words in jobs(shared, scratch).items():
        words = [*map(str, words), "--overwrite"]
        # The last of each kind counts, as the ones before may import or compile. No study finds its matches cached.
        for run, way in enumerate(("within", "command", "within")):
            os.environ["XDG_CACHE_HOME"] = str(scratch / f"cache{run}")
            if way == "command":
                command = seconds("-m", "homolog.app.cli", *words)
                continue
            started = time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                assert main(words) == 0
            within = time.perf_counter() - started
        rows.append([name, command, within])
    unit = cpd_seconds(shared)
    table = [[name, f"{command:.1f}", f"{within:.1f}", f"{command / unit:.1f}"] for name, command, within in rows]
    print_table("Each job", ["job", "command (s)", "within a process (s)", "command over one pair of CPD"], table)


if __name__ == "__main__":
    run_parts(__doc__, every_job)
