"""The commands. Heavy imports wait inside each command, so that help comes at once."""

from __future__ import annotations

import json as json_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from homolog.app.cli.console import print_figures, print_info, print_result, progress_bar, say
from homolog.app.cli.flags import Modelling, Reading, each, load_files, readings_of, settings_of
from homolog.app.cli.options import Flag, Knowledge, Output, check_report, write_pdf
from homolog.app.cli.startup import hidden, import_nibabel_alone
from homolog.core.base.errors import InputError

if TYPE_CHECKING:
    from homolog.core.analysis.matching.result import Match


app = App(
    name="homolog",
    help="Find which part of one brain structure is which part of another, and how sure that is.",
    help_format="plaintext",
    result_action="return_value",
)
app.command("homolog.app.cli.patient:patient", help="What has changed in one brain, and what is unusual.")
app.command("homolog.app.cli.patient:controls", help="Narrow the shipped norms to your site.")
app.command("homolog.app.cli.cohort:cohort", help="Match, model, test and cluster the subjects of a table.")
app.command("homolog.app.cli.cohort:score", help="Score a new subject against a saved cohort.")
app.command("homolog.app.cli.people:people", help="Place the shapes of a saved result among each other.")
app.command("homolog.app.cli.segment:segment", help="Label a T1 scan, or mend a probability map.")
app.command("homolog.app.cli.segment:train", help="Train a U-Net on a table of scans and labels.")
app.command("homolog.app.cli.segment:predict", help="Apply a U-Net to a scan.")
Paths = Annotated[list[Path] | None, Parameter(negative_iterable=(), group="Truth")]


@app.default
def window(*files: Path, reading: Reading | None = None) -> int:
    """Open the window, with these scans, label volumes, meshes, tables or folders, or a .homolog project."""
    from homolog.app.gui.launch import launch

    return launch(lambda opened: opened.open(files, (reading or Reading()).by_file(files)))


@app.command
def demo(
    *,
    structure: Literal["hippocampus", "putamen", "thalamus"] = "hippocampus",
    screenshot: Path | None = None,
    overwrite: Flag = False,
) -> int:
    """Match the shipped sample in the window, and show it among the atlas's people.

    Parameters
    ----------
    screenshot
        Save the finished window as this PNG, and exit.
    """
    from homolog.app.gui.launch import launch
    from homolog.core.io.atomic import check_targets

    check_targets(filter(None, [screenshot]), overwrite=overwrite)
    return launch(lambda opened: opened.jobs.example("people", structure), screenshot)


@app.command
def match(
    *files: Path,
    reading: Reading | None = None,
    knowledge: Knowledge | None = None,
    modelling: Modelling | None = None,
    output: Output | None = None,
    true_labels: Paths = None,
    true_map: Paths = None,
) -> None:
    """Match scans, label volumes, meshes or tables to the first of them, without a display.

    Parameters
    ----------
    true_labels
        For each input, a table with each vertex's true label in its last column.
    true_map
        For each input but the first, a table with each vertex's true vertex on the reference, or -1.
    """
    from homolog.core.examples.rehearsal import regions, rehearsing

    with rehearsing(regions):
        import_nibabel_alone()
        _match(
            files, reading, knowledge or Knowledge(), modelling, output or Output(), true_labels or [], true_map or []
        )


def _match(
    files: tuple[Path, ...],
    reading: Reading | None,
    knowledge: Knowledge,
    modelling: Modelling | None,
    output: Output,
    true_labels: list[Path],
    true_map: list[Path],
) -> None:
    from homolog.core.analysis.matching import scores
    from homolog.core.analysis.matching.run import run

    settings = settings_of(modelling)
    # Reading a mesh needs neither of these, which are half the time of importing trimesh.
    with hidden("networkx", "meshio"):
        views = knowledge.apply(load_files(files, reading))
    if not views:
        raise InputError("match", "no file is given", "Name a reference and at least one other shape")
    labels = [
        scores.read_column(*pair)
        for pair in zip(each("true-labels", true_labels, len(views)), views, strict=True)
        if pair[0]
    ]
    maps = each("true-map", true_map, len(views) - 1, "input but the first")
    truths = {index: scores.read_column(path, views[index]) for index, path in enumerate(maps, 1) if path}

    def curves(result: Match) -> dict[str, scores.GeodesicErrors]:
        return {result.views[index].name: scores.map_errors(result, index, truth) for index, truth in truths.items()}

    def princeton(result: Match) -> bytes:
        from homolog.core.viz.charts import princeton_figure
        from homolog.core.viz.figure import png

        return png(princeton_figure(curves(result)))

    extra = {"princeton.png": princeton} if truths else {}
    noise = (modelling or Modelling()).given().get("repeatability")
    output.check(views, [*files, *true_labels, *true_map, *([Path(noise)] if noise else [])], extra)
    with progress_bar() as progress:
        result = output.finish(run(views, settings, progress), extra)
    print_result(result)
    print_figures(scores.label_scores(result, labels) if labels else {})
    for name, errors in curves(result).items():
        print_figures(errors.figures(), f"{name} against the true map")


@app.command
def resume(project: Path, /, *, more: int = 0, output: Output | None = None) -> None:
    """Finish a project's interrupted run, or extend it.

    Parameters
    ----------
    more
        This many more samples from each chain.
    """
    from homolog.core.analysis.matching import run
    from homolog.core.project.file import open_match

    result = run.with_more_samples(open_match(project), more)
    output = output or Output()
    output.check(result.views, [])
    with progress_bar() as progress:
        result = output.finish(chain([result], run.resume(result, progress)), resumed=project)
    print_result(result)


@app.command
def export(
    project: Path,
    folder: Path,
    /,
    *,
    format: Annotated[list[str] | None, Parameter(negative_iterable=())] = None,
    overwrite: Flag = False,
) -> None:
    """Write a project's result to a folder, as "match --export" does."""
    from homolog.core.analysis.matching.result import Match
    from homolog.core.analysis.patient.result import Patient
    from homolog.core.project.file import saved_result
    from homolog.core.report.cohort_export import export_cohort
    from homolog.core.report.patient_export import export_patient
    from homolog.core.report.wording import quality_lines

    if isinstance(result := saved_result(project), Match):
        Output(folder, format or [], overwrite=overwrite).finish(iter([result]))
        say("\n".join(quality_lines(result)))
    elif isinstance(result, Patient):
        export_patient(result, folder, overwrite=overwrite)
    else:
        export_cohort(result, folder, overwrite=overwrite)


@app.command
def report(project: Path, pdf: Path, /, *, series: Path | None = None, overwrite: Flag = False) -> None:
    """Write a project's result as a PDF for a colleague, or a patient's as a DICOM file (.dcm) for a PACS.

    Parameters
    ----------
    series
        For a DICOM file: the series of the last visit's scan, whose patient and study it takes on.
    """
    from homolog.core.io.atomic import check_targets
    from homolog.core.project.file import saved_result

    sources = [series] if series else []
    check_report(pdf, sources)
    check_targets([pdf], overwrite=overwrite, inputs=[project])
    write_pdf(saved_result(project), pdf, sources)


@app.command
def info(file: Path, /, *, reading: Reading | None = None, json: Flag = False) -> None:
    """Say what a file or folder holds, with the checks of its surface."""
    from homolog.core.labelling.info import inspect

    about = inspect(file, **(reading or Reading()).by_file([file])[0])
    if json:
        print(json_module.dumps(about))
    else:
        print_info(about)


@app.command
def repeatability(*files: Path, save: Path, reading: Reading | None = None, overwrite: Flag = False) -> None:
    """Estimate a segmentation's repeatability from pairs of files: scan, rescan, scan, rescan and so on.

    Without a label, scans or whole label volumes give the noise of every deep structure.

    Parameters
    ----------
    save
        The JSON file to write, for --repeatability.
    """
    from homolog.core.analysis.measuring.rescans import repeatability_of
    from homolog.core.io.atomic import check_targets, write_file

    check_targets([save], overwrite=overwrite, inputs=files)
    with progress_bar() as progress:
        found = repeatability_of(files, readings_of(files, reading), progress)
    write_file(save, found.as_json().encode())
    for kind, noise in found.structures or [("", found)]:
        subject = f"Repeatability of the {kind}" if kind else "Repeatability"
        say(f"{subject} {noise.describe()}")


@app.command
def doctor() -> int:
    """Check the display, OpenGL, system libraries, cache folder and extras, and say how to mend each."""
    from homolog.app.doctor import findings

    found = list(findings())
    for finding in found:
        say(str(finding))
    return int(any(finding.remedy and finding.needed for finding in found))
