"""Whose scan a volume is, from what Slicer's DICOM module left in the scene."""

import datetime
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer

from LiverFuzzySegLib.core.source import Source

Date = str | datetime.date | None
_DATE = "LiverFuzzySeg.StudyDate"


def sourceOf(volumeNode: Any, *, withFiles: bool = False) -> Source:
    """Describe a volume. One that did not come from DICOM is known by its name alone."""
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
    item = hierarchy.GetItemByDataNode(volumeNode) if hierarchy else 0
    items = []  # the series, its study and its patient
    while item and item != hierarchy.GetSceneItemID():
        items.append(item)
        item = hierarchy.GetItemParent(item)

    def tag(name: str) -> str:
        return next(filter(None, (hierarchy.GetItemAttribute(each, f"DICOM.{name}") for each in items)), "")

    slices = volumeNode.GetImageData().GetDimensions()[2] if volumeNode.GetImageData() else 0
    numbers = (volumeNode.GetAttribute("DICOM.instanceNumbers") or "").split()
    numbered = len(numbers) == slices  # a cropped copy inherits the attribute
    return Source(
        modality=tag("Modality"),
        patient_name=tag("PatientName"),
        patient_id=tag("PatientID"),
        study_date=volumeNode.GetAttribute(_DATE) or tag("StudyDate"),
        study_description=tag("StudyDescription"),
        series_number=tag("SeriesNumber"),
        series_description=tag("SeriesDescription") or volumeNode.GetName() or "",
        image_numbers=tuple(map(int, numbers)) if numbered and all(map(str.isdecimal, numbers)) else (),
        files=_dicomFiles(volumeNode) if withFiles else (),
    )


def dateOf(volumeNode: Any) -> str:
    """Return the date of a volume's study as YYYY-MM-DD, or nothing."""
    with suppress(ValueError):
        return datetime.date.fromisoformat(sourceOf(volumeNode).study_date).isoformat()
    return ""


def setDate(volumeNode: Any, date: Date) -> None:
    """Record the date that the user has given a volume, if any."""
    if date is not None:
        volumeNode.SetAttribute(_DATE, f"{datetime.datetime.fromisoformat(str(date)):%Y%m%d}")


def isFromDicom(volumeNode: Any) -> bool:
    """Tell whether a volume was loaded through Slicer's DICOM database."""
    return bool(volumeNode.GetAttribute("DICOM.instanceUIDs"))


def _dicomFiles(volumeNode: Any) -> tuple[Path, ...]:
    if not isFromDicom(volumeNode):
        return ()
    uids = volumeNode.GetAttribute("DICOM.instanceUIDs").split()
    names = [slicer.dicomDatabase.fileForInstance(uid) for uid in uids]
    return tuple(map(Path, names)) if all(names) else ()
