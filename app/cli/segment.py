"""`homolog segment`, `homolog train` and `homolog predict`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from homolog.app.cli.console import progress_bar, say
from homolog.app.cli.options import Flag
from homolog.core.io.atomic import check_targets
from homolog.core.labelling.extra import STEPS, require_networks

if TYPE_CHECKING:
    from homolog.core.geometry.volume import Volume


def segment(
    file: Path,
    /,
    *,
    prior: Path,
    out: Path,
    structure: str | None = None,
    network: Path | None = None,
    surface: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Mend a probability map with a cohort's shape model.

    Parameters
    ----------
    file
        A map of one structure's probabilities or, with --network, a scan.
    prior
        A cohort, saved by "homolog cohort --save".
    out
        The mask to write, as .nii.gz or .nii.
    structure
        Which of the prior's it is, if there are several and the file's name does not say.
    network
        A file from "homolog train", to make the map with.
    surface
        A VTP file for the surface, in correspondence with the cohort, and its map of doubt.
    """
    from homolog.core.analysis import segmenting
    from homolog.core.io.atomic import check_ending
    from homolog.core.project.file import open_study
    from homolog.core.report.segmentation_export import export_segmentation

    check_ending(out, ".nii.gz", ".nii")
    if surface:
        check_ending(surface, ".vtp")
    cohort = open_study(prior)
    check_targets(filter(None, [out, surface]), overwrite=overwrite, inputs=[file], sources=cohort.sources)
    with progress_bar() as progress:
        found = segmenting.segment(
            _predicted(file, network) if network else file,
            cohort,
            structure=structure,
            name=file.name,
            progress=progress,
        )
        for path in filter(None, [out, surface]):
            export_segmentation(found, path, overwrite=overwrite)
    say(found.describe())
    say(f"Verdict {found.verdict}")


def train(
    table: Path, /, *, out: Path, label: str | None = None, steps: int = STEPS, seed: int = 0, overwrite: Flag = False
) -> None:
    """Train a U-Net. If interrupted, the same command resumes.

    Parameters
    ----------
    table
        With the columns image and file (its label volume), and person if people have several scans.
    out
        The network's file to write, such as hippocampus.pt.
    label
        The structure of each label volume.
    """
    require_networks()
    from homolog.core.labelling import training

    check_targets([out], overwrite=overwrite, inputs=[table])
    with progress_bar() as progress:
        network = training.train(table, out, label, steps, seed, progress)
    say(f"Dice {network.dice:.3f} on the people held out.")


def predict(scan: Path, /, *, network: Path, out: Path, overwrite: Flag = False) -> None:
    """Apply a U-Net to a scan, and write the probabilities on the scan's grid."""
    from homolog.core.io.atomic import check_ending
    from homolog.core.io.nifti_writer import write_volume

    check_ending(out, ".nii.gz", ".nii")
    check_targets([out], overwrite=overwrite, inputs=[scan, network])
    write_volume(_predicted(scan, network), out)


def _predicted(scan: Path, network: Path) -> Volume:
    require_networks()
    from homolog.core.io.load import read_volume
    from homolog.core.labelling.network import read_network

    return read_network(network)[0].probabilities(read_volume(scan), scan.name)
