"""The report as a PDF. Qt sets the text, because it finds a font for any script."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PyQt6.QtGui import (
    QColor,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.result import Cohort
from homolog.core.io.atomic import write_file
from homolog.core.report.filing import filed_report
from homolog.core.report.pages import match_report
from homolog.core.report.patient_pages import patient_report
from homolog.core.report.study_pages import study_report

# The report's widths and heights are in screen pixels.
RESOLUTION = 96
FOOTER = 26
# In points.
SMALLEST_TYPE = 4
STYLE = "h2 { font-size: 11pt; color: #1f4e79; margin-top: 8px; margin-bottom: 2px } p { margin: 3px 0 }"


def write_report(result: Match | Cohort | Patient, path: Path) -> None:
    write_file(path, report_pdf(result))


def write_dicom_report(patient: Patient, series: Sequence[Path], path: Path) -> None:
    write_file(path, filed_report(patient, report_pdf(patient), series))


def report_pdf(result: Match | Cohort | Patient) -> bytes:
    if isinstance(result, Match):
        html, pictures = match_report(result)
    else:
        html, pictures = patient_report(result) if isinstance(result, Patient) else study_report(result)
    buffer = QBuffer()
    document = QTextDocument()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(18, 11, 18, 9), QPageLayout.Unit.Millimeter)
    writer.setResolution(RESOLUTION)
    writer.setTitle("Homolog report")
    writer.setCreator("Homolog")
    if layout := document.documentLayout():
        layout.setPaintDevice(writer)
    for name, content in pictures.items():
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), QImage.fromData(content))
    document.setDefaultStyleSheet(STYLE)
    document.setHtml(html)
    height = writer.height() - FOOTER
    document.setPageSize(QSizeF(writer.width(), height))
    _fit_tables_to_the_page(document)
    _keep_headings_with_their_text(document, height)
    with QPainter(writer) as painter:
        for page in range(document.pageCount()):
            if page:
                writer.newPage()
            painter.save()
            painter.translate(0, -page * height)
            document.drawContents(painter, QRectF(0, page * height, writer.width(), height))
            painter.restore()
            _draw_footer(painter, QRectF(0, height + 6, writer.width(), FOOTER - 6), document, page)
    return bytes(buffer.data().data())


def _fit_tables_to_the_page(document: QTextDocument) -> None:
    """In smaller type, or the last columns would be cut off. How wide a table is depends on the system's fonts."""
    layout = document.documentLayout()
    root = document.rootFrame()
    assert layout is not None and root is not None
    for table in root.childFrames():
        cursor = table.firstCursorPosition()
        cursor.setPosition(table.lastPosition(), QTextCursor.MoveMode.KeepAnchor)
        points = table.lastCursorPosition().charFormat().font().pointSizeF()
        while layout.frameBoundingRect(table).width() > document.pageSize().width() and points > SMALLEST_TYPE:
            points -= 0.25
            smaller = QTextCharFormat()
            smaller.setFontPointSize(points)
            cursor.mergeCharFormat(smaller)
            _lay_out_again(document)


def _lay_out_again(document: QTextDocument) -> None:
    """After an edit Qt lays out only a part again, and would leave the rest blank. A new size lays out all."""
    document.setPageSize(document.pageSize())


def _keep_headings_with_their_text(document: QTextDocument, page_height: float) -> None:
    layout = document.documentLayout()
    assert layout is not None

    def page_of(block: QTextBlock) -> int:
        top = layout.blockBoundingRect(block).top()
        lines = block.layout()
        first_line = lines.lineAt(0).rect().center().y() if lines and lines.lineCount() else 0
        return int((top + first_line) // page_height)

    block = document.begin()
    while block.next().isValid():
        style = block.blockFormat()
        if style.headingLevel() and page_of(block.next()) > page_of(block):
            style.setPageBreakPolicy(QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore)
            QTextCursor(block).setBlockFormat(style)
            _lay_out_again(document)
        block = block.next()


def _draw_footer(painter: QPainter, box: QRectF, document: QTextDocument, page: int) -> None:
    """So that a loose page still says whose it is."""
    font = document.defaultFont()
    font.setPointSizeF(7)
    painter.setFont(font)
    painter.setPen(QColor("#555"))
    painter.drawLine(box.topLeft(), box.topRight())
    right = f"For research use only.   Page {page + 1} of {document.pageCount()}"
    room = int(box.width()) - painter.fontMetrics().horizontalAdvance(right) - 12
    title = document.metaInformation(QTextDocument.MetaInformation.DocumentTitle)
    title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, room)
    painter.drawText(box, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, title)
    painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, right)
