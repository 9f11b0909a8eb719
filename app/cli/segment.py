"""`homolog segment`, `homolog train` and `homolog predict`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from homolog.app.cli.console import print_grid, progress_bar, say
from homolog.app.cli.options import Flag
from homolog.core.base.errors import InputError
from homolog.core.io.atomic import check_targets
from homolog.core.labelling.extra import STEPS, require_networks

if TYPE_CHECKING:
    from homolog.core.geometry.volume import Volume


def segment(
    file: Path,
    /,
    *,
    out: Path,
    intracranial: Path | None = None,
    prior: Path | None = None,
    structure: str | None = None,
    network: Path | None = None,
    surface: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """Label the deep structures of a T1 scan or, with --prior or --structure, mend a probability map.

    Parameters
    ----------
    file
        A scan, or a folder with one DICOM series. To be mended without a --network, a map of one structure's
        probabilities.
    out
        The labels to write, as .nii.gz or .nii. A DICOM scan's may be a DICOM-SEG, as .dcm.
    intracranial
        A further file, for a mask of the space within the skull.
    prior
        A cohort, saved by "homolog cohort --save", whose shape model mends the map in place of the atlas's.
    structure
        What the map is of, such as "left hippocampus". A --prior of one structure needs none.
    network
        A file from "homolog train", to make the map with.
    surface
        A VTP file for the surface, in correspondence with the cohort, and its map of doubt.
    """
    if prior is not None or structure:
        if intracranial:
            raise InputError(
                "intracranial", "a mended map has only its one structure", "Leave out `prior` and `structure`"
            )
        _mend(file, prior, out, structure, network, surface, overwrite)
    elif network or surface:
        raise InputError(
            "prior", "it is missing", "Give it or `structure`: `network` and `surface` serve to mend a map"
        )
    else:
        _label(file, out, intracranial, overwrite)


def _label(scan: Path, out: Path, intracranial: Path | None, overwrite: bool) -> None:
    from homolog.core.io.atomic import check_ending
    from homolog.core.io.label_export import export_dicom_seg, export_labels
    from homolog.core.io.nifti_writer import write_volume
    from homolog.core.labelling.judging import quality_of
    from homolog.core.labelling.labeller import intracranial_mask
    from homolog.core.labelling.load import label_scan
    from homolog.core.report import labelled_scan

    check_ending(out, ".nii.gz", ".nii", ".dcm")
    if intracranial:
        check_ending(intracranial, ".nii.gz", ".nii")
    check_targets(filter(None, [out, intracranial]), overwrite=overwrite, inputs=[scan])
    with progress_bar() as progress:
        visit = label_scan(scan, progress=progress)
        qualities = progress.map(lambda structure: quality_of(visit, [structure]), visit.structures)
        if out.suffix.lower() == ".dcm":
            export_dicom_seg(visit, scan, out, overwrite=overwrite)
        else:
            export_labels(visit, out, overwrite=overwrite)
        if intracranial:
            assert visit.reading is not None and visit.scan is not None
            write_volume(intracranial_mask(visit.reading, visit.scan), intracranial)
    print_grid(labelled_scan.volume_grid(visit, qualities))
    say("\n".join(labelled_scan.closing_lines(visit, qualities)))


def _mend(
    file: Path,
    prior: Path | None,
    out: Path,
    structure: str | None,
    network: Path | None,
    surface: Path | None,
    overwrite: bool,
) -> None:
    from homolog.core.analysis import segmenting
    from homolog.core.io.atomic import check_ending
    from homolog.core.project.file import open_study
    from homolog.core.report.segmentation_export import export_segmentation

    check_ending(out, ".nii.gz", ".nii")
    if surface:
        check_ending(surface, ".vtp")
    cohort = open_study(prior) if prior else None
    sources = cohort.sources if cohort else ()
    check_targets(filter(None, [out, surface]), overwrite=overwrite, inputs=[file], sources=sources)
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
