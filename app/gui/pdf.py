"""The report as a PDF. Qt sets the text, because it finds a font for any script."""

from __future__ import annotations

from pathlib import Path

from PyQt6.QtCore import QBuffer, QMarginsF, QSizeF, QUrl
from PyQt6.QtGui import QImage, QPageLayout, QPageSize, QPdfWriter, QTextDocument

from homolog.core.analysis.matching.result import Match
from homolog.core.analysis.patient.result import Patient
from homolog.core.analysis.study.result import Cohort
from homolog.core.io.atomic import write_file
from homolog.core.report.pages import match_report
from homolog.core.report.patient_pages import patient_report
from homolog.core.report.study_pages import study_report

# The report's widths are in screen pixels.
RESOLUTION = 96


def write_report(result: Match | Cohort | Patient, path: Path) -> None:
    if isinstance(result, Match):
        html, pictures = match_report(result)
    else:
        html, pictures = patient_report(result) if isinstance(result, Patient) else study_report(result)
    buffer = QBuffer()
    document = QTextDocument()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(18, 14, 18, 14), QPageLayout.Unit.Millimeter)
    writer.setResolution(RESOLUTION)
    writer.setTitle("Homolog report")
    writer.setCreator("Homolog")
    if layout := document.documentLayout():
        layout.setPaintDevice(writer)
    for name, content in pictures.items():
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), QImage.fromData(content))
    document.setDefaultStyleSheet("h2 { font-size: 11pt; margin-top: 8px; margin-bottom: 2px } p { margin: 3px 0 }")
    document.setHtml(html)
    document.setPageSize(QSizeF(writer.width(), writer.height()))
    document.print(writer)
    write_file(path, buffer.data().data())
