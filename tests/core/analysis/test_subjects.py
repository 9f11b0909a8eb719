"""Tables of subjects as people really keep them."""

import re
import tracemalloc
from types import SimpleNamespace
from zipfile import ZipFile

import nibabel as nib
import numpy as np
import openpyxl
import pytest
from shapes import bean, polydata, write_nifti, write_study

from homolog.core import InputError, export_cohort, study_cohort
from homolog.core.analysis.study.run import is_current
from homolog.core.analysis.study.settings import Study
from homolog.core.analysis.study.subjects import read_subjects
from homolog.core.analysis.study.variables import read_variables

IDS = [f"s{number}" for number in range(20)]
AGES = list(range(60, 80))


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a.ply").touch()

    def subjects(columns, **study):
        rows = zip(*({"id": IDS, "file": ["a.ply"] * 20} | columns).values(), strict=True)
        lines = [",".join({"id": 0, "file": 0} | columns), *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "a.csv").write_text("\n".join(lines), "utf-8")
        subjects = read_subjects(tmp_path / "a.csv", Study(**study))
        return SimpleNamespace(**vars(subjects), tested=read_variables(subjects.sheet, Study(**study), []).tested)

    return subjects


@pytest.mark.parametrize("notes", [{5: '"moved'}, {5: '"moved', 9: 'again"'}, {5: '"moved', 9: '"again'}, {18: '"x'}])
def test_an_unclosed_quote_loses_no_row(read, notes):
    with pytest.raises(InputError, match=f"quotation mark on line {min(notes) + 2}"):
        read({"notes": [notes.get(row, "fine") for row in range(20)]})


def test_a_note_may_have_quotes_and_several_lines(read):
    assert read({"notes": ['"moved,\nthen ""slept"""', '5" tall', *["fine"] * 18]}).ids == IDS


def workbook(folder, **sheets):
    (folder / "a.ply").touch()
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, count in sheets.items():
        sheet = book.create_sheet(title)
        for row in [["id", "file"], *([name, "a.ply"] for name in IDS[:count])] if count else [["About this study"]]:
            sheet.append(row)
    return book, folder / "a.xlsx"


def test_only_a_visible_sheet_counts_and_two_alike_are_refused(tmp_path):
    book, path = workbook(tmp_path, old=6, about=0, final=9)
    book.save(path)
    with pytest.raises(InputError, match="old, final have the same columns"):
        read_subjects(path, Study())
    book["old"].sheet_state, book.active = "hidden", 2
    book.save(path)
    assert read_subjects(path, Study()).ids == IDS[:9]


def test_a_workbooks_stated_size_loses_no_row_and_costs_no_memory(tmp_path):
    book, path = workbook(tmp_path, final=9)
    book.active["XFD20000"] = "a stray note"
    book.save(path)
    with ZipFile(path) as whole, ZipFile(tmp_path / "stale.xlsx", "w") as stale:
        for name in whole.namelist():
            stale.writestr(name, re.sub(rb'<dimension ref=".*?"', b'<dimension ref="A1:B6"', whole.read(name)))
    tracemalloc.start()
    found = [read_subjects(table, Study()).ids for table in (path, tmp_path / "stale.xlsx")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [IDS[:9]] * 2 and peak < 2e7


@pytest.mark.parametrize("code", [-999, "-99.0", 999, -9, -1, 9999])
def test_a_code_for_missing_is_no_age(read, code):
    with pytest.raises(InputError, match=f'line 2: "age" holds {code}, which looks like a code'):
        read({"age": [code, *AGES[1:]]}, predictor="age")


@pytest.mark.parametrize("values", [[99, *AGES[5:], 90, 85, 80, 88], [-1, 0, 1, 2] * 5, [999, *range(900, 1280, 20)]])
def test_such_a_number_among_its_like_is_a_number(read, values):
    assert read({"x": values}, predictor="x").tested.values.tolist() == values


def test_a_whole_number_is_one_group_however_it_is_written(read):
    tested = read({"g": ["0", "0.0", "1", "1.00"] * 5}, group="g").tested
    assert (tested.levels, tested.values.tolist()) == (("0", "1"), [0, 0, 1, 1] * 5)


@pytest.mark.parametrize(
    ("columns", "study", "cause"),
    [
        ({"g": ["#REF!"] * 6 + ["a", "b"] * 7}, {"group": "g"}, "spreadsheet's error #REF!"),
        ({"g": [-999] * 6 + [0, 1] * 7}, {"group": "g"}, "code for a missing"),
        ({"g": ["-"] * 6 + ["a", "b"] * 7}, {"group": "g"}, "is empty"),
        ({"g": ["contorl"] * 2 + ["control", "patient"] * 9}, {"group": "g"}, "look like one group"),
        ({"who": ["P1", "p1", *IDS[2:]]}, {"person": "who"}, '"P1" and "p1"'),
        ({"who": ["sub-01", "sub-1", *IDS[2:]]}, {"person": "who"}, "look like one"),
        ({"age": [f"{age} y" for age in AGES]}, {"covariates": ("age",)}, "unit or grouping"),
        ({"sex": ["M", "Male", "F", "Female"] * 5}, {"covariates": ("sex",)}, "look like one"),
        ({"id": ["S5", *IDS[1:]]}, {}, '"S5" and "s5"'),
        ({"hemi": ["Left"] * 19 + ["both"]}, {"side": "{hemi}"}, '"both" is no side'),
    ],
)
def test_slips_are_named(read, columns, study, cause):
    with pytest.raises(InputError, match=cause):
        read(columns, **study)


@pytest.mark.parametrize(
    "groups",
    ["treated/untreated", "MCI/EMCI", "−/+", "male/female", "stage II/stage III", "hypotension/hypertension", "A+/A-"],
)
def test_groups_with_like_names_are_two(read, groups):
    rare, usual = groups.split("/")
    assert sorted(np.bincount(read({"g": [rare] * 4 + [usual] * 16}, group="g").tested.values)) == [4, 16]


def test_a_column_of_labels_wins_where_it_is_filled_in(read):
    assert [options["label"] for options in read({"label": ["53", ""] * 10}, label="17").options] == ["53", "17"] * 10
    assert {options["label"] for options in read({"label": [0, 1] * 10}, label="17", group="label").options} == {"17"}


def test_first_meshes_enter_with_their_images_and_no_folder_is_kept(tmp_path):
    (folder := tmp_path / "Private Name").mkdir()
    for number in range(5):
        path = folder / f"s{number}-L_Hipp_first.vtk"
        polydata(bean(number, 2)).translate([40, 30, 20]).save(path, binary=False)
        path.write_text(path.read_text().replace("vtk output", "this file was written using fslvtkio"))
        write_nifti(
            folder / f"s{number}.nii", np.zeros((81, 4, 4), "u1"), nib.affines.from_matvec(np.eye(3), [number, 0, 0])
        )
    (folder / "s4.nii").write_bytes(b"x" * 400)
    (tmp_path / "a.csv").write_text("\n".join(["id", *IDS[:5]]))
    patterns = {"files": "Private Name/{id}-L_Hipp_first.vtk", "image": "Private Name/{id}.nii"}
    cohort = study_cohort(tmp_path / "a.csv", corresponded=True, **patterns)
    assert (cohort.single.side, list(cohort.left_out)) == ("left", ["s4"])
    assert cohort.points[3] == pytest.approx(bean(3, 2).vertices * [-1, 1, 1] + [43, 30, 20], abs=1e-3)
    assert "Private" not in repr((cohort.study, cohort.left_out, cohort.sources))
    export_cohort(cohort, tmp_path / "out")
    local = np.loadtxt(tmp_path / "out/particles/s3_local.particles")
    assert local == pytest.approx(bean(3, 2).vertices + np.array([40, 30, 20]), abs=1e-3)


def test_a_study_keeps_no_column_of_paths(tmp_path):
    (tmp_path / "a").touch()
    cells = {"file": "a", "race": "Asian/Pacific", "seen": "3/4/2020", "t2": "smith/t2.nii", "raw": "/data/smith"}
    rows = [",".join([name, *cells.values()]) for name in "abcd"]
    (tmp_path / "a.csv").write_text("\n".join([",".join(["id", *cells]), *rows]))
    assert read_subjects(tmp_path / "a.csv", Study()).kept_sheet(Study()).headings == ["id", "race"]


def test_a_changed_file_outdates_a_study_though_another_has_gone(tmp_path):
    table = write_study(tmp_path, [bean(number, 2, 0.005) for number in range(6)], group=["a", "b"] * 3)
    cohort = study_cohort(table, corresponded=True)
    (tmp_path / "s0.ply").unlink()
    assert is_current(cohort, table, cohort.study)
    (tmp_path / "s1.ply").write_bytes((tmp_path / "s2.ply").read_bytes() + b" ")
    assert not is_current(cohort, table, cohort.study)
