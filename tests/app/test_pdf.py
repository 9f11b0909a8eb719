"""Pages as Qt sets them."""

import io

from matplotlib.figure import Figure
from pypdf import PdfReader

from homolog.app.gui import pdf
from homolog.core.base.verdict import Verdict
from homolog.core.report.pages import Pages
from homolog.core.report.wording import Grid


def test_no_heading_ends_a_page_and_nothing_is_lost_for_it(qapp, monkeypatch):
    pages = Pages()
    for number in range(6):
        pages.figure(Figure((1, 6.5)), f"Heading{number}")
        pages.table(Grid(["a"], [[f"Cell{number}"]]))
        pages.lines(f"After{number}")
    monkeypatch.setattr(pdf, "study_report", lambda _: pages.finish("A title", Verdict("good", ""), "The last words"))
    printed = PdfReader(io.BytesIO(pdf.report_pdf(None))).pages
    for number in range(6):
        assert all(f"{word}{number}" in printed[number].extract_text() for word in ("Heading", "Cell", "After"))
    assert "last" in printed[-1].extract_text() and len(printed) == 6


def test_a_wide_table_keeps_its_last_column_on_the_page_and_others_keep_their_type(qapp, monkeypatch):
    pages = Pages()
    pages.boxed("Impression", "Boxed")
    pages.table(Grid(["a"], [["Narrow"]]))
    pages.table(Grid([f"heading{number}" for number in range(12)], [[f"cell{number}" for number in range(12)]]))
    monkeypatch.setattr(pdf, "study_report", lambda _: pages.finish("A title", Verdict("good", ""), "The last words"))
    (page,) = PdfReader(io.BytesIO(pdf.report_pdf(None))).pages
    lefts = {}
    sizes = {}

    def note(text, matrix, text_matrix, font, size):
        sizes[text.strip()] = size
        lefts[text.strip()] = matrix[4] + matrix[0] * text_matrix[4]

    page.extract_text(visitor_text=note)
    assert sizes["Boxed"] > sizes["Narrow"] > sizes["cell0"]
    column = lefts["cell11"] - lefts["cell10"]
    assert lefts["cell11"] + column < page.mediabox.width - lefts["cell0"] / 2
