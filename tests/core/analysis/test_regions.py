import warnings
from dataclasses import replace

import numpy as np
import pytest
from shapes import bean, named, polydata

from homolog.core import extend, load, match, open_project, sample, save
from homolog.core.geometry.isosurface import mask_surface
from homolog.core.geometry.surface import Surface


@pytest.fixture(scope="module")
def people():
    return match(sample()[:2])


def test_another_seed_keeps_the_regions_as_often_as_their_probability_says(people):
    other = match(people.shapes, seed=1)
    for mine, theirs in zip(people.regions, other.regions, strict=True):
        assert np.array_equal(np.unique(mine.regions), np.arange(17) + 1)
        assert np.mean(mine.regions == theirs.regions) > max(mine.probability.mean() - 0.03, 0.88)
    places = [np.mean([draw.latent for draw in result.samples], axis=0)[:600] for result in (people, other)]
    assert np.median(np.linalg.norm(places[0] - places[1], axis=1)) < 0.15


def test_the_probability_is_the_share_of_all_chains_samples(people):
    drawn = np.array([people.clustering.model.regions(draw, 1, number) for number, draw in enumerate(people.samples)])
    assert len(drawn) == 160 and not people.clustering.unmixed
    assert (drawn == people.regions[1].regions).mean(0) == pytest.approx(people.regions[1].probability)


def test_a_border_on_another_shape_goes_with_the_draw_of_the_warp(people):
    model, surface, kept = people.clustering.model, people.shapes[1].surface, people.samples[0]
    region = 6
    heart = np.flatnonzero(people.regions[0].regions == region)
    centres = np.array([surface.vertices[model.regions(kept, 1, draw) == region].mean(0) for draw in range(32)])
    offsets = people.alignment.offsets(0, 1, heart, np.arange(32)).mean(0)
    assert np.corrcoef(centres[:, 1], offsets[:, 1])[0, 1] > 0.8
    assert np.array_equal(model.regions(kept, 0, 3), model.regions(kept, 0, 4))


def test_the_parts_volumes_add_up_and_are_the_same_from_a_mesh(people):
    assert list(people.part_volumes) == ["head", "body", "tail"]
    volumes = np.array(list(people.part_volumes.values()))
    assert volumes.sum(0) == pytest.approx([shape.millilitres for shape in people.shapes])
    bare = replace(people, views=tuple(replace(shape, mask=None) for shape in people.shapes))
    assert np.array(list(bare.part_volumes.values())) == pytest.approx(volumes, rel=0.04)


def test_the_thirds_of_a_rod_hold_a_third_each():
    x, _, z = np.mgrid[-7:8, 0:60, -5:6]
    rod = mask_surface((x / 7) ** 2 + ((z + 0.1 * x**2 / 7) / 5) ** 2 < 1, np.eye(4))
    result = match(named(rod, rod), samples=2)
    shares = np.array(list(result.part_volumes.values()))[:, 0] / result.shapes[0].millilitres
    assert shares == pytest.approx(1 / 3, abs=0.025)


def test_a_dent_ranks_first_in_the_region_that_it_is_in(people):
    shape = replace(people.shapes[0], mask=None, head=None)
    region = list(people.clustering.key.names).index("posterior body, superolateral") + 1
    surface = shape.surface
    inside = surface.vertices[people.regions[0].regions == region]
    dent = 2 * np.exp(-((surface.vertices - inside.mean(0)) ** 2).sum(1) / 18)
    normals = surface.smooth(surface.vertex_normals, 10)
    result = match(
        [shape, replace(shape, surface=Surface(surface.vertices - dent[:, None] * normals, surface.faces))], samples=3
    )
    first, difference = next(iter(result.region_differences.items()))
    assert result.region_name(first) == "posterior body, superolateral"
    there = result.regions[1].regions == first
    assert difference == pytest.approx(np.sqrt(np.mean(dent[there] ** 2)), rel=0.25)


def test_a_part_that_only_one_shape_has_is_a_region_of_its_own():
    whole = bean(0, 3)
    kept = polydata(whole).clip("x", origin=(0.3 * whole.vertices[:, 0].max(), 0, 0)).triangulate()
    result = match([replace(load(kept), space="RAS"), *named(whole)], samples=3)
    last = len(result.clustering.key.names)
    unmatched = result.alignment.to_reference[1].probability < 0.5
    assert result.region_name(last) == "extra part, input 2" and next(iter(result.region_differences)) == last
    assert (
        np.mean(result.regions[1].regions[unmatched] == last) > 0.85 > 0.03 > np.mean(result.regions[0].regions == last)
    )


def test_the_warm_up_can_be_set_and_an_automatic_one_survives_saving(people, tmp_path):
    given = {"correspondence": people.alignment, "chains": 2}
    assert match(people.shapes, warm_up=7, samples=2, **given).clustering.sweeps == 11
    save(match(people.shapes, samples=1, **given), tmp_path / "short.homolog")
    longer = extend(open_project(tmp_path / "short.homolog").result, 2)
    unbroken = match(people.shapes, samples=3, **given)
    assert longer.clustering.warm_up == unbroken.clustering.warm_up >= 40
    assert np.array_equal(longer.regions[1].probability, unbroken.regions[1].probability)


def test_all_draws_come_out_with_their_shape_and_vertex(people):
    draws = people.draws()
    assert len(draws) == 4 * 40 * 1200
    row = draws.query("chain == 2 and draw == 5 and point == 700").iloc[0]
    kept = people.clustering.chains[2].kept[5]
    assert (row["shape"], row.region, row.latent_2) == (people.shapes[1].name, kept.regions[700], kept.latent[700, 1])
    usual = draws[draws.point < 600].groupby("vertex").region_name.agg(lambda names: names.mode()[0])
    assert np.mean(people.to_frame(0).region_name[usual.index] == usual) > 0.9


def test_arviz_takes_the_draws_and_agrees_on_r_hat(people):
    with warnings.catch_warnings(action="ignore"):
        import arviz

    data = people.to_arviz()
    assert float(arviz.rhat(data[["log_likelihood"]]).log_likelihood) < 1.1
    traces = people.traces().query("not warm_up").pivot(index="chain", columns="sweep", values="log_likelihood")
    assert np.array_equal(traces.to_numpy()[:, 1::2], data.log_likelihood)
    assert arviz.rhat(traces.to_numpy()) == pytest.approx(people.diagnostics()["log likelihood"][0])


def test_the_free_mixture_can_still_be_chosen(people):
    result = match(people.shapes, model="anchored", correspondence=people.alignment, warm_up=10, samples=2, chains=2)
    assert len(result.samples) == 2 and result.region_name(3) == "Region 3" and not result.part_volumes
