import re
from dataclasses import fields
from pathlib import Path

import h5py
import numpy as np
import pytest

from homolog.core import extend, open_project, save
from homolog.core.analysis.matching import result as match_result
from homolog.core.project import schema
from homolog.core.project.codecs import Group, OneOf
from homolog.core.project.file import open_workbook
from homolog.core.project.structures import offers

SAMPLES = Path(__file__).parents[2] / "samples"


def groups_in(codec):
    if isinstance(codec, Group):
        yield codec
    parts = codec.parts.values() if isinstance(codec, Group) else ()
    parts = codec.groups.values() if isinstance(codec, OneOf) else parts
    for part in (*parts, *filter(None, (getattr(codec, name, None) for name in ("item", "inner")))):
        yield from groups_in(part)


def layout(path):
    """Each stored name with its units and frame, whatever its place in a list."""
    found = set()

    def note(name, part):
        name = "/".join(word for word in name.split("/") if not word.isdigit())
        found.add((name, part.attrs.get("units"), part.attrs.get("frame")))

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def test_the_schema_leaves_out_only_what_could_give_someone_away():
    private = {
        "Visit": {"scan", "mesh"},
        "Labelling": {"origin"},
        # The visit keeps the last three.
        "Volume": {"frame_of_reference", "acquired", "acquisition", "demographics", "method"},
        "PatientWork": {"norms", "reuse"},
        "StudyWork": {"table", "ran"},
        "SegmentWork": {"scan", "prior", "captions"},
    }
    # One structure's noise has no structures of its own.
    for group in set(groups_in(schema.FILE)) - {schema.STRUCTURE_NOISE}:
        stored = {part.attribute or name for name, part in group.parts.items()}
        stored |= private.get(group.made_by.__name__, set())
        assert stored == {field.name for field in fields(group.made_by) if field.init}, group.made_by


@pytest.mark.parametrize("name", ["version2.homolog", "version2-cohort.homolog"])
def test_saving_again_keeps_every_name_unit_and_frame(name, tmp_path):
    save(open_project(SAMPLES / name), tmp_path / name)
    assert layout(tmp_path / name) >= layout(SAMPLES / name)


def test_the_windows_workbook_keeps_its_layout_and_its_other_structures(tmp_path):
    sample = SAMPLES / "version2-workbook.homolog"
    save(workbook := open_workbook(sample), tmp_path / "again.homolog")
    moved = {(re.sub(r"\borigins\b", "visits/labelling", name), *rest) for name, *rest in layout(sample)}
    assert layout(tmp_path / "again.homolog") >= moved
    assert len(offers(workbook.matches[0])) == 14 and workbook.study.study.group == "group"
    assert workbook.segmenting.found.shape.millilitres == pytest.approx(3.9, abs=0.3)


def test_plain_hdf5_reads_a_project(trio, tmp_path):
    save(trio, tmp_path / "a.homolog")
    with h5py.File(tmp_path / "a.homolog") as file:
        vertices = file["inputs/1/surface/vertices"]
        assert np.array_equal(vertices, trio.shapes[1].surface.vertices)
        assert dict(vertices.attrs) == {"units": "mm", "frame": "world of the shape"}
        assert file["result/movements/1/change"].attrs["units"] == "mm"
        assert file["written_with"].attrs["numpy"] == np.__version__


def test_large_arrays_wait_until_they_are_used_and_outlive_their_file(trio, tmp_path):
    save(trio, tmp_path / "a.homolog")
    result = open_project(tmp_path / "a.homolog").result
    (tmp_path / "a.homolog").unlink()
    chain = result.clustering.chains[1]
    assert result.verdict == trio.verdict and "kept" not in vars(chain)
    assert np.array_equal(chain.kept[-1].latent, trio.clustering.chains[1].kept[-1].latent)


def test_a_saved_match_is_not_judged_anew(trio, tmp_path, monkeypatch):
    save(trio, tmp_path / "a.homolog")
    monkeypatch.setattr(match_result, "assess_shapes", None)
    opened = open_project(tmp_path / "a.homolog").result
    assert (opened.checks, opened.change.figures) == (trio.checks, trio.change.figures)


@pytest.mark.parametrize(("name", "index"), [("unfinished", 2), ("tables", 1)])
def test_format_1_keeps_its_arrays_also_when_saved_again(name, index, tmp_path):
    project = open_project(SAMPLES / f"version1-{name}.homolog")
    save(project, tmp_path / "a.homolog")
    with np.load(SAMPLES / "version1-more.npz") as expected:
        for result in (project.result, open_project(tmp_path / "a.homolog").result):
            for array, values in result.arrays(index).items():
                assert values == pytest.approx(expected[f"{name}/{array}"], abs=1e-6), array


def test_an_unfinished_run_of_format_1_goes_on_from_where_it_stood():
    result = open_project(SAMPLES / "version1-unfinished.homolog").result
    assert not result.finished and result.settings.model == "published"
    assert all(shape.landmarks for shape in result.shapes)
    with np.load(SAMPLES / "version1-more.npz") as expected:
        unbroken = expected["unfinished/traces"]
    done, traces = result.clustering.sweeps, extend(result, 0).clustering.chains[0].traces
    assert traces.shape == unbroken.shape and traces[:done] == pytest.approx(unbroken[:done], rel=1e-12)
    # Rounding turns the eigenvectors that the noise is drawn along, so the later sweeps are alike and not the same.
    assert traces[done : done + 4, 0] == pytest.approx(unbroken[done : done + 4, 0], rel=0.03)
    assert traces[-1, 0] > 0.7 * unbroken[-1, 0] > 0
