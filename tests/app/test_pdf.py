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
