"""Studies whose design could mislead: what is left out of the model, who is left out, and what is kept."""

import json
import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
from scipy import stats
from shapes import DENT, bean, dented, write_study

from homolog.app.cli import main
from homolog.core import InputError, export_cohort, open_project, save, study_cohort
from homolog.core.analysis.study import template_matches
from homolog.core.analysis.study.kept_columns import INTERVAL, only_variables
from homolog.core.analysis.study.run import is_current
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.base.verdict import Check, Verdict
from homolog.core.geometry.diffusion import diffused
from homolog.core.geometry.surface import Surface
from homolog.core.io.atomic import cache_folder
from homolog.core.io.sheets import sheet_of_frame
from homolog.core.report import structure_wording, study_methods
from homolog.core.stats.measures import KERNEL_WIDTH

QUICK = {"corresponded": True, "permutations": 199}
SITE = np.repeat([0, 1], 16)
UNEVEN = np.repeat(["control", "patient"] * 2, [12, 4, 4, 12])
EVEN = np.tile(["control", "patient"], 16)


def surfaces(volumes, people=None):
    """Rows of one person share their shape."""
    rng = np.random.default_rng(0)
    for row, volume in enumerate(volumes):
        shape = bean(row if people is None else int(people[row]), 2, 0.01)
        yield shape.with_vertices(shape.vertices * np.cbrt(volume) + rng.normal(0, 0.02, shape.vertices.shape))


def failed(cohort):
    return {check.code for check in cohort.study_checks if check.level != "good"}


def test_an_uneven_column_that_the_outcome_follows_is_named_until_it_is_answered(tmp_path):
    table = write_study(tmp_path, surfaces(1 + 0.25 * SITE), group=UNEVEN, site=np.take(["north", "south"], SITE))
    cohort = study_cohort(table, group="group", **QUICK)
    assert "confounder" in failed(cohort) and '"site"' in cohort.verdict.reason
    assert "confounder" not in failed(study_cohort(cohort, covariates="site"))
    assert "confounder" not in failed(marked := study_cohort(cohort, consequence="Site"))
    assert "Site" in study_methods.methods(marked)


def test_a_site_that_is_the_group_cannot_be_told_from_it(tmp_path):
    table = write_study(tmp_path, surfaces(1 + 0.25 * SITE), group=SITE, site=np.take(["north", "south"], SITE))
    assert "confounder" in failed(study_cohort(table, group="group", **QUICK))


def test_a_local_effect_of_a_site_is_noticed(tmp_path):
    shapes = [dented(shape, DENT % 162, 1.5 * site, 6) for shape, site in zip(surfaces([1] * 32), SITE, strict=True)]
    table = write_study(tmp_path, shapes, group=UNEVEN, site=SITE)
    assert "confounder" in failed(study_cohort(table, group="group", keep_size=False, **QUICK))


@pytest.mark.parametrize(("groups", "site_effect"), [(EVEN, 0.2), (UNEVEN, 0)])
def test_one_link_alone_makes_no_confounder(tmp_path, groups, site_effect):
    unrelated = dict(zip("abcdefgh", np.random.default_rng(0).normal(size=(8, 32)), strict=True))
    volumes = 1 + site_effect * SITE - 0.3 * (groups == "patient")
    table = write_study(tmp_path, surfaces(volumes), group=groups, site=SITE, **unrelated)
    assert "confounder" not in failed(study_cohort(table, group="group", **QUICK))


def test_scanners_as_whole_numbers_are_noticed_in_the_model_and_outside_it(tmp_path):
    scanner = np.repeat([1, 2, 3], [8, 16, 8])
    groups = np.repeat(["control", "patient"] * 3, [7, 1, 3, 13, 7, 1])
    table = write_study(tmp_path, surfaces(1 + 0.25 * (scanner == 2)), group=groups, machine=scanner)
    assert "confounder" in failed(cohort := study_cohort(table, group="group", **QUICK))
    assert "coded_covariate" in failed(study_cohort(cohort, covariates="machine"))
    for options in ({"categorical": "machine"}, {"formula": "group + C(machine)"}):
        assert not failed(study_cohort(cohort, **options)) & {"confounder", "coded_covariate"}


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """Sixteen people at three visits, in a table without ids. The rate depends on the site alone."""
    folder = tmp_path_factory.mktemp("visits")
    people, years = np.repeat(range(16), 3), np.tile(range(3), 16)
    columns = {
        "participant_id": [f"p{person}" for person in people],
        "session_id": [f"ses-M{12 * year}" for year in years],
        "years": years,
        "group": np.repeat(["control", "patient"] * 2, [21, 3, 3, 21]),
        "site": np.take(["north", "south"], people // 8),
    }
    table = write_study(folder, surfaces(0.95 ** (people // 8 * years), people), **columns)
    pd.read_csv(table).drop(columns="id").to_csv(table, index=False)
    return table


def test_rows_keyed_by_person_and_visit_are_counted_as_people(visits, tmp_path):
    cohort = study_cohort(visits, formula="group * years", **QUICK)
    assert cohort.ids[1] == "p0_ses-M12" and cohort.finding.units == 16 and "confounder" in failed(cohort)
    save(cohort, tmp_path / "a.homolog")
    adjusted = study_cohort(open_project(tmp_path / "a.homolog"), covariates="site")
    assert abs(adjusted.finding.size_percent) < 0.3 < -cohort.finding.size_percent
    assert "control: 8 people, patient: 8 people" in structure_wording.question(adjusted.single)
    assert "cancels: site" in structure_wording.question(study_cohort(adjusted, predictor="years").single)


def test_visits_that_are_dates_stay_out_of_the_ids(visits):
    frame = pd.read_csv(visits)
    frame = frame.assign(session_id=[f"ses-202{year}0304" for year in frame["years"]], file=str(visits))
    sheet = read_subjects(frame, Study()).kept_sheet(Study())
    assert sheet.ids[:2] == ["p0_1", "p0_2"] and "0304" not in repr(sheet)


def test_a_saved_rate_that_was_not_adjusted_says_so(visits, tmp_path):
    cohort = study_cohort(visits, formula="group * years", covariates="site", **QUICK)
    unadjusted = replace(cohort.single, variables=replace(cohort.variables, rate_covariates=()))
    save(replace(cohort, structures=(unadjusted,)), tmp_path / "a.homolog")
    opened = open_project(tmp_path / "a.homolog")
    assert "unadjusted_rate" in failed(opened) and "unadjusted_rate" not in failed(study_cohort(opened))


def test_a_person_a_list_and_a_file_can_be_excluded(visits, tmp_path):
    (tmp_path / "failed.txt").write_text("# motion\np2\n\np3_ses-M24\n")
    arguments = "--exclude", "p0, p1_ses-M0", "--exclude", tmp_path / "failed.txt", "--save", tmp_path / "a.homolog"
    assert main(["cohort", str(visits), "--corresponded", *map(str, arguments)]) == 0
    cohort = open_project(tmp_path / "a.homolog")
    assert len(cohort.ids) == 40 and len(cohort.left_out) == 8
    assert len(study_cohort(cohort, exclude=["p3", "session_id=ses-M24"]).ids) == 25
    with pytest.raises(InputError, match="p99"):
        study_cohort(cohort, exclude="p4,p99")


@pytest.mark.parametrize("gap", [" ", "   ", " \t"])
def test_a_qdec_table_opens_and_a_short_row_is_refused(tmp_path, gap):
    write_study(tmp_path, surfaces([1] * 8))
    rows = [["fsid", "fsid-base", "years"], *([f"s{row}", f"p{row // 2}", str(row % 2)] for row in range(8))]
    (table := tmp_path / "long.qdec.table.dat").write_text("# ours, 2024\n" + "\n".join(map(gap.join, rows)))
    options = {"files": "{id}.ply", "predictor": "years", "person": "fsid-base"} | QUICK
    assert study_cohort(table, **options).finding.units == 4
    table.write_text(table.read_text().replace(f"p1{gap}", "", 1))
    with pytest.raises(InputError, match="line 5"):
        study_cohort(table, **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    columns = {"group": EVEN[:20], "sex": list("FFMM") * 5, "age": 50 + 7 * np.arange(20) % 23}
    table = write_study(tmp_path_factory.mktemp("plain"), surfaces([1] * 20), **columns)
    return table, study_cohort(table, group="group", covariates="age", smoothing=0, keep_size=False, **QUICK)


def test_asking_again_honours_defaults_and_keeps_the_covariates(plain):
    again = study_cohort(plain[1], group="sex", smoothing=3.0, keep_size=True)
    assert (again.study.smoothing, again.study.keep_size, again.study.covariates) == (3, True, ("age",))
    assert study_cohort(plain[1], covariates=()).variables.covariates == ()
    curved = study_cohort(plain[1], formula="group + log(age)")
    assert curved.variables.other_terms == [("log(age)",)] and curved.variables.covariates[0].name == "age"


def test_two_files_of_one_name_that_change_places_are_noticed(tmp_path):
    write_study(tmp_path, surfaces([1] * 5))
    for row in range(5):
        (tmp_path / f"s{row}").mkdir()
        (tmp_path / f"s{row}.ply").rename(tmp_path / f"s{row}/shape.ply")
    table = tmp_path / "subjects.csv"
    cohort = study_cohort(table, files="{id}/shape.ply", **QUICK)
    study = replace(cohort.study, files="{id}/shape.ply")
    assert is_current(cohort, table, study)
    for old, new in (("s0", "aside"), ("s1", "s0"), ("aside", "s1")):
        (tmp_path / old).rename(tmp_path / new)
    assert not is_current(cohort, table, study)


def with_faults(cohort, codes):
    checks = [(Check(codes[row], 1, (0, 0), "Poor."),) if row in codes else () for row in range(len(cohort.ids))]
    return replace(cohort, structures=(replace(cohort.single, checks=tuple(checks)),))


def test_an_unreliable_match_leaves_the_maps_and_a_sound_volume_stays(plain, tmp_path):
    faulty = with_faults(plain[1], {1: "strain", 3: "field_of_view"})
    cohort = study_cohort(faulty, covariates=(), hierarchy=True, classify=True, clusters=2)
    without = study_cohort(plain[1], covariates=(), exclude=["s1", "s3"])
    for name in ("t", "spread"):
        assert cohort.maps[name] == pytest.approx(without.maps[name])
    logs = np.log(cohort.volumes)
    welch = stats.ttest_ind(np.delete(logs[1::2], 1), logs[::2], equal_var=False)
    assert cohort.finding.volume.t[0] == pytest.approx(welch.statistic) and cohort.verdict.level == "check"
    save(cohort, tmp_path / "a.homolog")
    export_cohort(open_project(tmp_path / "a.homolog"), tmp_path / "out")
    lost = json.loads((tmp_path / "out/summary.json").read_text())["lost_by_group"]
    assert [tuple(group.values()) for group in lost] == [("control", 10, 0, 0), ("patient", 10, 2, 1)]
    assert study_cohort(faulty, drop_unreliable=False).finding.units == 20


def test_a_study_with_too_many_unreliable_matches_is_unreliable(plain):
    assert study_cohort(with_faults(plain[1], dict.fromkeys(range(5), "strain"))).verdict.level == "unreliable"


def test_a_check_that_gave_no_number_is_not_good():
    assert Verdict.of([Check("strain", np.nan, (0.4, 0.7), "Poor.")], "Fine.").level == "check"


def test_the_log_has_why_a_match_failed(cohort, study_table, tmp_path, monkeypatch):
    monkeypatch.setattr(template_matches.BareSurface, "member", lambda *_: 1 / 0)
    monkeypatch.setattr("homolog.core.analysis.study.gathering.estimate_template", lambda *_: cohort.single.template)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert main(["cohort", str(study_table)]) == 2
    (log,) = (cache_folder() / "logs").iterdir()
    assert "1 / 0" in log.read_text() and "cut.ply" in log.read_text()
    assert not logging.getLogger("homolog.study").handlers


def test_the_methods_give_the_width_that_the_smoothing_has(plain):
    plane = pv.Plane(i_size=16, j_size=16, i_resolution=128, j_resolution=128).triangulate()
    flat = Surface(np.array(plane.points, float), plane.regular_faces)
    kernel = diffused(flat, 1.0 * (np.linalg.norm(flat.vertices, axis=1) < 1e-6), 3)
    width = 2 * np.sqrt(flat.vertex_areas[kernel > kernel.max() / 2].sum() / np.pi)
    assert width == pytest.approx(3 * KERNEL_WIDTH, abs=0.05)
    assert f"kernel of {width:.1f} mm" in study_methods.methods(study_cohort(plain[1], smoothing=3))


PEOPLE = np.repeat(range(8), 2)
PRIVATE = {
    "Patient Name": [f"Roe {letter}" for letter in "abcdefgh"],
    "Nachname": [f"Doe {letter}" for letter in "abcdefgh"],
    "hospital": [7350211 + 977 * person for person in range(8)],
    "MRN": [f"{31 + 7 * person:05}" for person in range(8)],
    "record no": [301 + 13 * person for person in range(8)],
    "dob": [f"195{person}-03-1{person}" for person in range(8)],
    "born": [f"0{person + 1}/04/1961" for person in range(8)],
    "month": [f"0{person + 1}.1962" for person in range(8)],
    "compact": [f"1963041{person}" for person in range(8)],
    "serial": [23100 + 57 * person for person in range(8)],
    "email": [f"roe{person}@example.org" for person in range(8)],
}


def kept(frame):
    sheet = only_variables(sheet_of_frame(frame, "table", [["id"]]), [], "who")
    assert only_variables(sheet, [], "who") == sheet
    return {heading: sheet.text(heading) for heading in sheet.headings}


def test_only_measurements_shared_categories_and_intervals_are_kept():
    columns = {heading: np.take(PRIVATE[heading], PEOPLE) for heading in ("Patient Name", "MRN", "dob")}
    columns |= {
        "dx": np.take(["CU"] * 4 + ["AD"] * 3 + ["Roe's disease"], PEOPLE),
        "age": 60 + PEOPLE,
        "eTIV": 1400000 + 9173 * PEOPLE,
        "Left-Hippocampus": 3500 + 31 * np.arange(16),
        "memory": [*np.arange(15) % 7 / 2, "ask Mrs Roe"],
        "seen": ["2020-03-01", "2021-03-01"] * 8,
    }
    found = kept(pd.DataFrame({"id": range(16), "who": PEOPLE} | columns))
    assert list(found) == ["id", "who", "dx", "age", "eTIV", "Left-Hippocampus", "memory", "seen" + INTERVAL]
    assert found["dx"][::2] == ["CU"] * 4 + ["AD"] * 3 + ["rare 1"] and "Roe" not in repr(found)
    assert list(map(float, found["seen" + INTERVAL][:2])) == pytest.approx([69.97, 70.97], abs=0.01)


@pytest.mark.parametrize("heading", PRIVATE)
def test_what_identifies_a_person_is_not_kept(heading):
    frame = pd.DataFrame({"id": range(16), "who": PEOPLE, heading: np.take(PRIVATE[heading], PEOPLE)})
    assert list(kept(frame)) == ["id", "who"]


def test_an_older_study_loses_its_names_when_it_is_saved_again(plain, tmp_path):
    sheet = plain[1].sheet.with_column("who is it", [f"Roe {row}" for row in range(20)])
    older = replace(plain[1], structures=(replace(plain[1].single, sheet=sheet),))
    save(older, tmp_path / "a.homolog")
    opened = open_project(tmp_path / "a.homolog")
    assert opened.sheet.headings == ["id", "group", "sex", "age"]
    with pytest.raises(InputError, match="keeps no column"):
        study_cohort(opened, person="who is it")
