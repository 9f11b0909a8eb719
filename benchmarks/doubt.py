"""Whether verdicts and radii hold on real shapes that the scoreboard does not use."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import numpy as np
from common import OASIS, brain_pairs, in_processes, oasis_people, print_table, run_parts, warp_only

from homolog.core import Shape, load
from homolog.core.analysis.quality.match import match_checks
from homolog.core.base.verdict import LEVELS, Verdict
from homolog.core.geometry.surface import lengths
from homolog.core.io.load import read_visit
from homolog.core.io.options import ReadOptions
from homolog.core.registration.correspondence import Correspondence


def bare(shape: Shape) -> Shape:
    """As a mesh in the scanner's frame would be, with no head or label to vouch for it."""
    return Shape(shape.name, shape.surface, shape.space)


IN_HEADS = "two people, in their heads"
AS_MESHES = "two people, as meshes"


def pair_verdicts(
    first: Path, second: Path, structures: dict[str, tuple[int, int]], number: int
) -> list[tuple[str, str, Verdict, dict[str, float]]]:
    """For each structure, a sound pair with and without its head, and a mixed-up pair without."""
    volumes, names, judged = (read_visit(first, ReadOptions()), read_visit(second, ReadOptions())), list(structures), []

    def shape(person: int, name: str, side: int) -> Shape:
        return volumes[person].shape(structures[name][side])

    def judge(case: str, name: str, shapes: list[Shape], correspondence: Correspondence) -> None:
        checks = list(match_checks(shapes, correspondence, 1))
        judged.append((case, name, Verdict.of(checks, ""), {check.code: check.value for check in checks}))

    for row, name in enumerate(names):
        side = (number + row) % 2
        sound = [shape(0, name, side), shape(1, name, side)]
        correspondence = warp_only(list(map(bare, sound))).alignment
        judge(IN_HEADS, name, sound, correspondence)
        judge(AS_MESHES, name, list(map(bare, sound)), correspondence)
        case, other = "left against right, as meshes", shape(1, name, 1 - side)
        if (number // 2 + row) % 2:
            wrong = names[(row + 1 + number % (len(names) - 1)) % len(names)]
            case, other = "two structures, as meshes", shape(1, wrong, side)
        mixed = [bare(sound[0]), bare(other)]
        judge(case, name, mixed, warp_only(mixed).alignment)
    return judged


def verdicts(shared: Path, _: Path) -> None:
    counts: dict[str, Counter] = {}
    for part in in_processes(pair_verdicts, brain_pairs(shared)):
        for case, name, verdict, _values in part:
            horn = ", inferior horn" if name == "inferior horn" and case in (IN_HEADS, AS_MESHES) else ""
            counts.setdefault(case + horn, Counter())[verdict.level] += 1
    rows = [[case, *(tally[level] for level in LEVELS)] for case, tally in sorted(counts.items())]
    print_table("Verdicts", ["pairs", *LEVELS], rows)


def group_agreement(files: list[Path], label: int) -> list[float]:
    shapes = [load(file, label) for file in files]
    forward, backward = warp_only(shapes).correspondence, warp_only(shapes[::-1]).correspondence
    direct = forward.between(0, 2)
    cycle = lengths(
        shapes[1].surface.interpolate(forward.between(1, 2).positions, forward.between(0, 1).points) - direct.positions
    )
    swapped = lengths(backward.between(2, 0).positions - direct.positions)
    return [
        cycle.mean(),
        np.mean(cycle <= direct.radius),
        swapped.mean(),
        np.mean(swapped <= direct.radius),
        direct.radius.mean(),
    ]


def groups(shared: Path, _: Path) -> None:
    people = oasis_people(shared)
    agreements = in_processes(
        group_agreement, [(people[3 * n : 3 * n + 3], label) for n, label in enumerate(OASIS.values())]
    )
    text = "round a cycle {:.2f} mm, {:.3f} within radius; other reference {:.2f} mm, {:.3f} within; radius {:.2f} mm"
    print(text.format(*np.mean(agreements, axis=0)))


if __name__ == "__main__":
    run_parts(__doc__, verdicts, groups)
