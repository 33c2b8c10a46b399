"""DICOM: from a folder of files to series, and from a series to a volume."""
