"""The atlas as a template, as the source of regions, and as a judge of shapes."""

from dataclasses import replace

import brains
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from homolog.core import Shape, load, match, sample, segment, study_cohort
from homolog.core.analysis.quality.shapes import TWO_STRUCTURES, atlas_check
from homolog.core.analysis.study.atlas_templates import atlas_template
from homolog.core.analysis.study.significant import mni_places
from homolog.core.analysis.study.surfaces import SubjectSurface
from homolog.core.anatomy.structure_names import EVERY_DEEP, StructureName
from homolog.core.atlas.forms import evidence_of_two_structures
from homolog.core.atlas.regions import atlas_layout
from homolog.core.atlas.shapes import shipped_atlas
from homolog.core.base.progress import Progress
from homolog.core.geometry.transform import MIRROR, Similarity
from homolog.core.registration.onto_atlas import on_atlas
from homolog.core.registration.prepared import Prepared

LEFT = StructureName("hippocampus", "left")
THALAMUS = 35


def test_every_structure_is_a_closed_mirror_image_of_its_twin_with_named_regions():
    structures = shipped_atlas().structures
    assert tuple(structures) == EVERY_DEEP
    for name, structure in structures.items():
        surface = structure.surface
        assert surface.is_closed and surface.volume > 0 and 2 * len(surface.vertices) - len(surface.faces) == 4
        assert np.array_equal(MIRROR(surface.vertices), structures[name.twin].surface.vertices)
        assert np.array_equal(atlas_layout(structure).regions, atlas_layout(structures[name.twin]).regions)
        assert all(atlas_layout(structure).key.names)


def test_the_atlas_lies_where_the_standard_brain_has_its_structures():
    """The centres are those of the Harvard-Oxford atlas, to a few millimetres."""
    subject = SubjectSurface.of(sample("hippocampus")[0], "a")
    for name, centre in ((LEFT, (-25, -23, -14)), (StructureName("thalamus", "right"), (11, -19, 7))):
        size = shipped_atlas().structures[name].surface.size
        template = atlas_template(name, [replace(subject, size=size)])
        assert mni_places(template).mean(0) == pytest.approx(centre, abs=3)


def test_meshes_and_fetal_sizes_get_a_template_of_their_own():
    subject = SubjectSurface.of(sample("hippocampus")[0], "a")
    assert atlas_template(None, [subject]).atlas == shipped_atlas().version
    assert atlas_template(None, [replace(subject, is_label=False)]) is None
    assert atlas_template(LEFT, [replace(subject, size=subject.size / 2.5)]) is None


def test_a_match_depends_on_no_one_else_and_on_no_other_structure(brain_study, brain_table, tmp_path):
    table = pd.read_csv(brain_table, dtype=str)[["id", "file"]][4:0:-1]
    table["file"] = [brain_table.parent / name for name in table["file"]]
    few = study_cohort(table, label="left hippocampus", scheme="sample", cache=tmp_path).single
    everyone = brain_study.structure_called("left hippocampus")
    assert few.template.atlas and np.array_equal(few.points, everyone.points[list(map(everyone.ids.index, few.ids))])


def test_the_order_of_the_inputs_cannot_move_the_volume_of_a_part():
    shapes = sample("hippocampus")[:2]
    forth, back = (match(order, chains=1, samples=1).part_volumes for order in (shapes, shapes[::-1]))
    for part in ("head", "body", "tail"):
        assert forth[part] == back[part][::-1]


def test_two_structures_are_told_apart_by_their_proportions_and_two_people_are_not():
    first, second, _ = sample("putamen")
    assert evidence_of_two_structures(first.surface, second.surface)[0] < TWO_STRUCTURES
    meshes = [Shape(shape.structure, shape.surface, "RAS") for shape in (first, sample("thalamus")[1])]
    result = match(meshes, chains=1, samples=1)
    assert "has the proportions of the thalamus" in result.verdict.reason


def test_a_leak_is_noticed():
    volume = brains.head()
    inside = np.argwhere(volume.voxels == THALAMUS)
    depths = np.linalg.norm(np.moveaxis(np.indices(volume.voxels.shape), 0, -1) - inside[-1] - (3, 0, 0), axis=-1)
    leaking = replace(volume, voxels=np.where(depths < 6, THALAMUS, volume.voxels).astype(np.uint8))
    structure = shipped_atlas().structures[StructureName("thalamus", "left")]
    levels = []
    for labels in (volume, leaking):
        prepared = Prepared(load(brains.image(labels), THALAMUS).surface, np.random.default_rng(0))
        unlikeness = on_atlas(structure, prepared, Similarity(), Progress()).unlikeness
        levels.append(atlas_check("It", "thalamus", unlikeness).level)
    assert levels == ["good", "check"]


def test_the_atlas_mends_a_map_without_any_study():
    volume = brains.head()
    truth = volume.voxels == THALAMUS
    probabilities = ndimage.gaussian_filter(truth.astype(np.float32), 0.8)
    middle = int(np.argwhere(truth)[:, 1].mean())
    probabilities[:, middle - 1 : middle + 2] *= 0.45
    found = segment(nib.Nifti1Image(probabilities, volume.affine), structure="left thalamus")
    mended = np.zeros_like(truth)
    mended[tuple(found.shape.mask.voxels.T)] = True
    assert ndimage.label(probabilities > 0.5)[1] == 2 and ndimage.label(mended)[1] == 1
    assert 2 * np.sum(mended & truth) / (mended.sum() + truth.sum()) > 0.93
