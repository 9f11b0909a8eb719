"""DICOM image series as scans, and DICOM-SEG and RTSTRUCT as label volumes."""
