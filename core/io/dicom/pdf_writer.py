"""A PDF as an Encapsulated PDF in the study of a series. It names the patient, as that series does."""

from __future__ import annotations

import io
from datetime import datetime
from pathlib import Path

from pydicom import Dataset, FileMetaDataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian, generate_uid

from homolog.core.base.errors import InputError
from homolog.core.base.versions import VERSION
from homolog.core.io.atomic import DICOM_PREAMBLE
from homolog.core.io.dicom.catalogue import Series
from homolog.core.io.dicom.seg_writer import MAY_BE_EMPTY

# By which an archive knows the patient and the study, if the images have them.
IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "TimezoneOffsetFromUTC")
# Added to the number of the series, so that the report is listed after the scanner's own and the DICOM-SEG.
SERIES_OFFSET = 9500
TITLE = "Homolog report, for research use only"


def dicom_pdf(path: Path, series: Series, pdf: bytes) -> bytes:
    """`path` stands for the series in messages."""
    images = series.header
    if not images.get("StudyInstanceUID"):
        raise InputError(path, "its images have no StudyInstanceUID, under which to file a report", "Write a plain PDF")
    document = Dataset()
    # UTF-8, which holds a name from any character set.
    document.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*MAY_BE_EMPTY, "StudyInstanceUID", *(keyword for keyword in IF_PRESENT if keyword in images)):
        setattr(document, keyword, str(images.get(keyword) or ""))
    now = datetime.now()
    document.SOPClassUID = EncapsulatedPDFStorage
    document.SOPInstanceUID = generate_uid(None)
    document.SeriesInstanceUID = generate_uid(None)
    document.Modality = "DOC"
    document.SeriesNumber = SERIES_OFFSET + int(images.get("SeriesNumber") or 0)
    document.SeriesDescription = TITLE
    document.InstanceNumber = 1
    document.Manufacturer = "Homolog"
    document.SoftwareVersions = VERSION
    document.ConversionType = "WSD"
    document.ContentDate = now.strftime("%Y%m%d")
    document.ContentTime = now.strftime("%H%M%S")
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.VerificationFlag = "UNVERIFIED"
    document.DocumentTitle = TITLE
    document.ConceptNameCodeSequence = []
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocumentLength = len(pdf)
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    document.file_meta = FileMetaDataset()
    document.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    document.preamble = DICOM_PREAMBLE
    stream = io.BytesIO()
    document.save_as(stream, enforce_file_format=True)
    return stream.getvalue()
