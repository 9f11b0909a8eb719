import json

import numpy as np
import openpyxl
import pytest
from shapes import bean, named

from homolog.core import InputError, load
from homolog.core.io.label_tables import label_names
from homolog.core.io.tables import with_landmarks

VALUES = np.random.default_rng(0).normal(0, 30, (10, 2)).round(2)
CLEAN = "length,width,class\n" + "".join(f"{a},{b},{'ab'[row % 2]}\n" for row, (a, b) in enumerate(VALUES))
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and capitals": CLEAN.replace(",", "\t").upper(),
    "title and blank rows": "My study,,\n,,\n" + CLEAN.replace("\n", "\n\n", 3) + ",,\n",
    "padding and quotes": CLEAN.replace(",", " , ").replace("class", '"class"'),
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "row names from R": "".join(f'"{row or ""}",{line}\n' for row, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    (tmp_path / "a.csv").write_bytes(SAVED[way].encode())
    table = load(tmp_path / "a.csv")
    assert (table.values == VALUES).all()
    assert (table.columns, list(table.classes)) == (("length", "width"), list("ab" * 5))


def test_a_workbook_reads_like_its_csv(tmp_path):
    book = openpyxl.Workbook()
    for row in [["length", "width"], *VALUES.tolist()]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert (load(tmp_path / "a.xlsx").values == VALUES).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(str(VALUES[2, 1]), "").encode(), 'line 4, column "width" is empty'),
        (CLEAN.replace(str(VALUES[2, 1]), "n/a").encode(), 'line 4, column "width" holds "n/a"'),
        (CLEAN.replace(str(VALUES[2, 1]), '"1,234"').encode(), "decimals or thousands"),
        (CLEAN.replace(str(VALUES[2, 1]), "1,234").encode(), "line 4 has more cells"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_place(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "a.csv")


SHAPE = named(bean(subdivisions=2))[0]
MARKS = SHAPE.surface.vertices[[3, 70]]
IN_LPS = (MARKS * [-1, -1, 1]).tolist()
LANDMARKS = {
    "plain.csv": "x,y,z\n" + "\n".join(",".join(map(str, mark)) for mark in MARKS),
    "named.csv": "Marks\nName;Z (mm);Y (mm);X (mm)\n"
    + "\n".join(f"{n};{z};{y};{x}".replace(".", ",") for n, (x, y, z) in enumerate(MARKS, 1)),
    "slicer.csv": "label,l,p,s\n" + "\n".join(f"{n},{x},{y},{z}" for n, (x, y, z) in enumerate(IN_LPS, 1)),
    "slicer.fcsv": "# CoordinateSystem = LPS\n"
    + "\n".join(f"id,{x},{y},{z},0,0,0,1,1,1,0,F-{n},," for n, (x, y, z) in enumerate(IN_LPS, 1)),
    "slicer.mrk.json": json.dumps(
        {"markups": [{"controlPoints": [{"label": f"F_1-{n}", "position": p} for n, p in enumerate(IN_LPS, 1)]}]}
    ),
}


@pytest.mark.parametrize("name", LANDMARKS)
def test_landmarks_arrive_in_ras(tmp_path, name):
    (tmp_path / name).write_text(LANDMARKS[name])
    landmarks = with_landmarks(SHAPE, tmp_path / name).landmarks
    assert np.array([landmarks["1"], landmarks["2"]]) == pytest.approx(MARKS)


def test_a_landmark_far_from_its_shape_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z\n90,0,0\n")
    with pytest.raises(InputError, match="mm from shape0"):
        with_landmarks(SHAPE, tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lut.txt", "# No. Name R G B A\n17  3rd-Thing  220 216 20 0\n"),
        ("snap.label", '# ITK-SnAP\n  17  220 216 20  1 1 1  "3rd-Thing"\n'),
        ("names.csv", "Label;Name\n17;3rd-Thing\n"),
    ],
)
def test_colour_tables_give_names(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert label_names(tmp_path / name) == {17: "3rd-Thing"}


def test_the_order_of_columns_is_nothing_and_a_row_of_totals_is_refused(tmp_path):
    rows = [f"{number},{number**2}" for number in range(9)]
    (tmp_path / "a.csv").write_text("\n".join(["length,width", *rows]))
    (tmp_path / "b.csv").write_text("\n".join(["width,length", *(",".join(row.split(",")[::-1]) for row in rows)]))
    first, second = load(tmp_path / "a.csv"), load(tmp_path / "b.csv")
    assert first.columns == second.columns and (first.values == second.values).all()
    (tmp_path / "c.csv").write_text("\n".join(["id,length,width", *(f"s,{row}" for row in rows), "Total,36,204"]))
    with pytest.raises(InputError, match="line 11 is a summary"):
        load(tmp_path / "c.csv")
