import json
from dataclasses import replace

import numpy as np
import pytest
from shapes import bean, head, named, polydata, turned

from homolog.core import InputError, export, match, repeatability
from homolog.core.analysis.change.figures import Estimate, yearly_rate
from homolog.core.analysis.change.repeatability import Repeatability
from homolog.core.anatomy.dates import visit_times
from homolog.core.anatomy.heads import Head
from homolog.core.geometry.surface import Surface
from homolog.core.geometry.transform import Similarity
from homolog.core.report import wording

BEAN = bean(subdivisions=3)


def shrunk(depth):
    return Surface(BEAN.vertices - depth * BEAN.vertex_normals, BEAN.faces)


def test_even_shrinking_is_not_scaled_away_and_gives_a_rate():
    shapes = [
        replace(shape, time=time)
        for shape, time in zip(named(BEAN, turned(shrunk(0.3), 0), shrunk(0.9)), (0, 1, 3), strict=True)
    ]
    result = match(shapes, chains=1, samples=2)
    assert [np.median(result.arrays(index)["change"]) for index in range(3)] == pytest.approx([0, -0.3, -0.9], abs=0.06)
    lost, last = shrunk(0.9).volume - BEAN.volume, result.change.figures[2]
    assert last.volume_change.value == pytest.approx(lost / 1000)
    assert sum(region.swept.value for region in last.regions.values()) == pytest.approx(lost, rel=0.08)
    assert sum(region.area_change.value for region in last.regions.values()) == pytest.approx(
        shrunk(0.9).area - BEAN.area
    )
    assert last.percent.beyond_noise
    assert result.change_word == "change"
    assert "% a year" in " ".join(wording.change_lines(result, 2))
    assert result.clustering.model.sampler(result.settings, result.times).maps.steps[2] == pytest.approx(
        0.05 * np.sqrt(2)
    )


@pytest.mark.parametrize(("head_noise", "on_head"), [(0.1, True), (4.0, False)])
def test_a_shift_within_the_head_is_seen_only_if_the_heads_agree(head_noise, on_head):
    rng = np.random.default_rng(0)
    centroids = rng.normal(0, 30, (20, 3))
    heads = [
        Head(np.arange(20), centroids + noise * rng.normal(size=(20, 3)), np.full(20, 3000.0))
        for noise in (0, head_noise)
    ]
    shapes = named(BEAN, Surface(BEAN.vertices + np.array([0, 0, 2]), BEAN.faces))
    result = match([replace(shape, head=head) for shape, head in zip(shapes, heads, strict=True)], chains=1, samples=1)
    assert result.movements[1].on_head == on_head
    assert result.arrays(1)["change"].max() == pytest.approx(2 * on_head, abs=0.25)
    assert result.change_word == "difference"


def test_the_earliest_visit_is_the_baseline_whatever_the_order(tmp_path):
    grown = shrunk(-1.0)
    shapes = [replace(shape, time=time) for shape, time in zip(named(turned(grown, 1), BEAN), (2, 0), strict=True)]
    result = match(shapes, chains=1, samples=2)
    export(result, tmp_path)
    later, first = json.loads((tmp_path / "summary.json").read_text())["inputs"]
    assert later["volume_change_percent"]["value"] == pytest.approx(100 * (grown.volume / BEAN.volume - 1))
    assert first["volume_change_ml"]["value"] == 0
    assert np.median(result.arrays(0)["change"]) == pytest.approx(1, abs=0.1)
    assert not result.arrays(1)["change"].any()
    assert "from shape1 to shape0 (2.0 years later)" in wording.volume_line(result, 0)


def test_noise_goes_by_structure_and_grows_for_tiny_ones():
    def volume_noise(structure, scale=1.0, given=Repeatability()):  # noqa: B008
        (shape,) = named(Similarity(scale=scale).move(BEAN), structure=structure)
        return given.of_structure(shape.structure, shape.millilitres).volume

    assert volume_noise("Left-Putamen") < 0.05 < 0.1 < volume_noise("Right Amygdala")
    assert volume_noise("label 7") == pytest.approx(Repeatability().volume, rel=0.1)
    assert volume_noise("label 7", scale=0.3) > 3 * Repeatability().volume
    assert volume_noise("Left-Putamen", 0.3, Repeatability(volume=0.01, measured=True)) == 0.01


def test_stars_hold_their_level_over_all_figures():
    margin, limit = Repeatability().region_margins(1.0, stars=32)
    rescans = np.random.default_rng(0).standard_t(4, (20_000, 32)) / np.sqrt(2)
    assert np.mean(np.abs(rescans) > margin) == pytest.approx(0.05, abs=0.01)
    assert 0.03 < np.mean((np.abs(rescans) > limit).any(1)) < 0.055


def test_a_part_without_a_counterpart_enters_no_regions_figures():
    whole = bean()
    cut = polydata(whole).clip_closed_surface("-x", origin=(9, 0, 0)).triangulate().clean()
    result = match(named(whole, Surface(np.array(cut.points, float), cut.regular_faces)), chains=1, samples=2)
    regions = result.change.figures[1].regions.values()
    assert result.change.figures[1].percent.value < -25
    assert any(np.isnan(region.area) for region in regions)
    assert abs(np.nansum([region.area_change.value for region in regions])) < 0.04 * whole.area
    assert abs(np.nansum([region.swept.value for region in regions])) < 0.03 * whole.volume


@pytest.mark.parametrize("people", [1, 2])
def test_only_one_persons_scans_get_margins(people):
    heads = head(0, 17), head(people - 1, 17, noise=0.3)
    shapes = [replace(shape, head=its_head) for shape, its_head in zip(named(BEAN, shrunk(0.5)), heads, strict=True)]
    result = match(shapes, chains=1, samples=2)
    cells = [wording.cell_text(cell) for row in wording.change_grid(result, 1).rows for cell in row]
    text = " ".join([*wording.change_lines(result, 1), wording.noise_line(result), *cells])
    assert ("±" in text, "noise" in text) == (people == 1,) * 2
    assert result.arrays(1)["change_probability"].max() > 0


def test_a_file_paired_with_itself_is_no_rescan():
    for copy in (BEAN, turned(BEAN, 3)):
        with pytest.raises(InputError, match="very same surface"):
            repeatability(named(BEAN, copy))


def test_a_repeatability_file_of_the_first_release_opens_as_it_is(tmp_path):
    figures = {"surface": 0.4, "region_depth": 0.2, "volume": 0.02, "region_area": 0.05, "pairs": 6, "source": "ours"}
    (tmp_path / "noise.json").write_text(json.dumps(figures))
    noise = Repeatability.read(tmp_path / "noise.json").of_structure("Left Amygdala", 1.0)
    assert json.loads(noise.as_json()) == figures


def test_repeatability_is_estimated_from_rescans():
    noise = repeatability(named(BEAN, shrunk(0.2), BEAN, shrunk(-0.2)))
    assert (noise.surface, noise.region_depth) == pytest.approx((0.2, 0.2), abs=0.03)
    assert noise.volume == pytest.approx(0.2 * BEAN.area / BEAN.volume, rel=0.05)
    assert noise.pairs == 2


def test_noise_of_the_stated_size_is_called_change_one_time_in_twenty():
    noise = 0.5 * np.random.default_rng(0).standard_t(4, 100_000) / np.sqrt(2)
    assert np.mean(Repeatability.of_surface(0.5).probability(noise) >= 0.95) == pytest.approx(0.05, abs=0.003)


def test_a_rates_interval_covers_noise():
    times, scans = np.array([0, 1, 1.5, 4]), np.random.default_rng(0).normal(size=(4000, 4))
    rates = [
        yearly_rate(times, [Estimate(value - series[0], 1.96 * np.sqrt(2)) for value in series]) for series in scans
    ]
    assert np.mean([rate.beyond_noise for rate in rates]) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(
    "later", ["2022-03-31", "31.03.2022", "03/31/2022", "31 Mar 2022", "March 31, 2022", "20220331", "2022-03-31 10:30"]
)
def test_dates_are_read_however_they_are_spelled(later):
    assert visit_times([later, "2020-03-31"]) == pytest.approx([2, 0], abs=0.002)


def test_ages_have_units():
    assert visit_times(["25w", "31 weeks", "1,5"]) == pytest.approx([0, 6 * 7 / 365.25, 1.5 - 25 * 7 / 365.25])


@pytest.mark.parametrize(
    ("texts", "cause"), [(["01/02/2024"], "either way"), (["2024-01-02", "71"], "some are ages"), (["soon"], "neither")]
)
def test_unclear_visits_are_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        visit_times(texts)
