"""Speed and memory, as ratios within one run. It needs a display, and for the peers rustcpd and pyfmaps."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pyvista as pv
from common import OASIS, nonrigid_pairs, oasis_people, run_parts

HOMOLOG = [sys.executable, "-m", "homolog.app.cli"]


def measured(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB, of a process of its own."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compared(title: str, small: tuple[float, float], large: tuple[float, float]) -> None:
    slower, fuller = np.divide(large, small)
    print(
        f"{title}: time × {slower:.1f}, memory × {fuller:.1f} ({large[0]:.1f} s, {large[1]:.0f} MB)",
        flush=True,
    )


def in_turn(shared: Path, method: str, files: list[Path], folder: Path) -> list[float]:
    programs = HOMOLOG, [sys.executable, "-B", shared / "scoreboard/peers.py", method]
    return [
        measured(*program, "match", *files, "--export", folder / str(side))[0] for side, program in enumerate(programs)
    ]


def print_ratio(name: str, times: list[list[float]]) -> None:
    ours, theirs = np.mean(times, axis=0)
    print(f"against {name}: × {ours / theirs:.2f} ({ours:.1f} s and {theirs:.1f} s a pair)", flush=True)


def peer(shared: Path, scratch: Path) -> None:
    """The whole command against coherent point drift, taking turns on the scoreboard's kind of warped copies."""
    import cases

    rng, files, times = np.random.default_rng(0), [scratch / "reference.nii.gz", scratch / "other.nii.gz"], []
    for number, (label, kind) in enumerate(zip(list(OASIS.values()) * 2, ["waves", "bend", "swell"] * 4, strict=False)):
        mask = cases.Volume.read(oasis_people(shared)[number]).structure(label)
        mask.write(files[0]), cases.warped(mask, kind, rng)[0].write(files[1])
        if not number:
            measured(*HOMOLOG, "match", *files)
        times.append(in_turn(shared, "cpd", files, scratch / str(number)))
    print_ratio("CPD", times)


def bent(shared: Path, scratch: Path) -> None:
    """The whole command against pyFM on every third TOSCA pair, and the memory of the largest pair."""
    pairs, files, times = nonrigid_pairs(shared), [scratch / "reference.ply", scratch / "other.ply"], []
    for number, pair in enumerate(pairs["tosca_r"][::3]):
        for file, source in zip(files, (pair.target, pair.source), strict=True):
            shutil.copy(source, file)
        if not number:
            measured(*HOMOLOG, "match", *files)
        times.append(in_turn(shared, "pyfm", files, scratch / str(number)))
    print_ratio("pyFM", times)
    seconds, megabytes = measured(*HOMOLOG, "match", pairs["kids"][0].target, pairs["kids"][0].source)
    print(f"two shapes of 60,000 vertices: {seconds:.0f} s, {megabytes:.0f} MB")


def first(shared: Path, scratch: Path) -> None:
    """The first match with nothing compiled, against the next one."""
    command = [*HOMOLOG, "match", *oasis_people(shared)[:2], "--label"]
    times = []
    for label in OASIS.values():
        empty_cache = ["env", f"NUMBA_CACHE_DIR={scratch / str(label)}"]
        times.append([measured(*empty_cache, *command, label)[0] for _ in range(2)])
    cold, warm = np.mean(times, axis=0)
    print(f"the first match against a later one: × {cold / warm:.2f} ({cold:.1f} s and {warm:.1f} s)", flush=True)


def start(shared: Path, scratch: Path) -> None:
    shown = "import os, homolog.app.cli, homolog.app.gui.launch as app; app.launch(lambda _: os._exit(0))"
    for title, command in (("--help", [*HOMOLOG, "--help"]), ("the window", [sys.executable, "-c", shown])):
        print(f"{title}: {np.median([measured(*command)[0] for _ in range(5)]):.2f} s")


def cortices(shared: Path, scratch: Path, vertices: int) -> list[Path]:
    """The left white-matter surface of two people, at about this many vertices."""
    from homolog.core import load
    from homolog.core.geometry.simplify import decimated, from_polydata, to_polydata

    paths = [scratch / f"{vertices}-{number}.ply" for number in range(2)]
    for path, source in zip(paths, sorted(shared.glob("data/brain/freesurfer-aseg/*.nii.gz")), strict=False):
        surface = load(source, "2+4+10+11+12+13+26+28+31").surface
        if len(surface.vertices) < vertices:
            surface = from_polydata(pv.wrap(to_polydata(surface)).subdivide(1))
        pv.wrap(to_polydata(decimated(surface, vertices))).save(path)
    return paths


def scaling(shared: Path, scratch: Path) -> None:
    def run(name: str, *words: object) -> tuple[float, float]:
        return measured(*HOMOLOG, "match", *words, "--export", scratch / name, "--save", scratch / f"{name}.homolog")

    compared(
        "15,000 to 150,000 vertices",
        *(run(f"v{count}", *cortices(shared, scratch, count)) for count in (15_000, 150_000)),
    )
    people = oasis_people(shared)
    compared(
        "2 to 20 shapes", *(run(f"s{count}", *people[:count], "--label", OASIS["hippocampus"]) for count in (2, 20))
    )


def loading(shared: Path, scratch: Path) -> None:
    """In this process, so that start-up hides nothing."""
    from homolog.core import load

    def seconds(path: Path, label: int | None = None) -> float:
        started = time.perf_counter()
        load(path, label)
        return time.perf_counter() - started

    image, paths = nib.load(sorted(shared.glob("data/brain/freesurfer-aseg/*.nii.gz"))[0]), []
    for side in (256, 552):
        voxels = np.asanyarray(image.dataobj)[np.ix_(*[np.arange(side) * 256 // side] * 3)]
        nib.save(nib.Nifti1Image(voxels, image.affine @ np.diag([*[256 / side] * 3, 1])), scratch / f"{side}.nii.gz")
        paths.append(scratch / f"{side}.nii.gz")
    seconds(paths[0], 17)
    print(f"loading ten times the voxels: × {seconds(paths[1], 17) / seconds(paths[0], 17):.1f}")
    for count in (390, 1230):
        pv.Sphere(theta_resolution=count, phi_resolution=count).save(scratch / f"{count}.ply")
    seconds(scratch / "390.ply")
    print(f"loading ten times the vertices: × {seconds(scratch / '1230.ply') / seconds(scratch / '390.ply'):.1f}")


if __name__ == "__main__":
    run_parts(__doc__, peer, bent, first, start, scaling, loading)
