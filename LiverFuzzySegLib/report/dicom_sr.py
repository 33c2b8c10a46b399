"""The measurements as a DICOM structured report (TID 1500), which refers to the SEG beside it."""

from collections.abc import Sequence
from pathlib import Path

import highdicom as hd
import pydicom
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from .. import __version__
from ..errors import InputError
from ..io.dicom.headers import read_dataset
from ..result import appearance
from ..result.findings import Findings, LesionType, Segment
from ..result.signature import Signature
from ..summary.phrases import Report, Row
from . import wording
from .dicom_source import (
    PROGRAM,
    discreet,
    one_line,
    series_of,
    snomed,
    source_images,
    tracking,
    uid_of,
)
from .text import lesion_line

_SERIES_NUMBER = 901  # next to the SEG
_MILLILITRE = Code("ml", "UCUM", "milliliter")
_MILLIMETRE = Code("mm", "UCUM", "millimeter")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_MORPHOLOGY = snomed(("116676008", "Associated morphology"))
_MORPHOLOGIES = {
    LesionType.METASTASIS: snomed(("14799000", "Neoplasm, metastatic")),
    LesionType.PRIMARY: codes.SCT.NeoplasmPrimary,
    LesionType.CYST: codes.SCT.Cyst,
    LesionType.HAEMANGIOMA: codes.SCT.Hemangioma,
    LesionType.INDETERMINATE: codes.SCT.Indeterminate,
}


@discreet()
def write_dicom_sr(path: Path, seg_path: Path, findings: Findings, report: Report) -> None:
    """Write a volumetric group for the liver and for each lesion, and the report's sentences."""
    if not seg_path.exists():
        raise InputError("it refers to the DICOM SEG, which is missing.")
    images, seg = source_images(findings.ct), read_dataset(seg_path, pixels=False)
    liver, reading = report["liver"], report["reading"]
    groups = [_group(findings, findings.liver, seg, [_volume(liver["volume_ml"])])]
    for row in (each for each in report["lesions"] if not each["marker"]):
        groups.append(_group(findings, findings[row["id"]], seg, _lesion_measurements(row)))
        groups[-1][0].ContentSequence.append(_text(codes.DCM.Comment, lesion_line(row)))
    signed = reading["signature"] == Signature.SIGNED
    reader = _person(reading["reader"]) if signed else None
    content = hd.sr.MeasurementReport(_observers(reader), codes.LN.CTUnspecifiedBodyRegion, groups)
    content[0].ContentSequence.append(_sentences(report))
    document = hd.sr.ComprehensiveSR(
        evidence=[*images, seg],
        content=content,
        is_complete=True,
        is_final=signed,
        is_verified=signed,
        verifying_observer_name=reader,
        verifying_organization=images[0].get("InstitutionName") or "Not stated",
        **series_of(findings, "measurements", _SERIES_NUMBER),
    )
    if signed:
        document.VerifyingObserverSequence[0].VerificationDateTime = reading["date"].replace("-", "")
    document.save_as(path)


def _group(
    findings: Findings, segment: Segment, seg: pydicom.Dataset, measurements: Sequence[hd.sr.Measurement]
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    identifier, uid = tracking(findings, segment)
    number = next(each.SegmentNumber for each in seg.SegmentSequence if each.TrackingUID == uid)
    category, kind, _ = appearance.codes(segment)
    morphology = _MORPHOLOGIES.get(segment.type)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(uid, identifier),
        referenced_segment=hd.sr.ReferencedSegment(
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            number,
            source_series=hd.sr.SourceSeriesForSegmentation(
                seg.ReferencedSeriesSequence[0].SeriesInstanceUID
            ),
        ),
        finding_category=snomed(category),
        finding_type=snomed(kind),
        finding_sites=[hd.sr.FindingSite(snomed(appearance.LIVER))],
        algorithm_id=hd.sr.AlgorithmIdentification(PROGRAM, __version__),
        measurements=measurements,
        qualitative_evaluations=morphology and [hd.sr.QualitativeEvaluation(_MORPHOLOGY, morphology)],
    )


def _volume(volume_ml: float) -> hd.sr.Measurement:
    method = codes.DCM.SumOfSegmentedVoxelMethodForVolume
    return hd.sr.Measurement(codes.SCT.Volume, volume_ml, _MILLILITRE, method=method)


def _lesion_measurements(row: Row) -> list[hd.sr.Measurement]:
    attenuation, hu = codes.DCM.AttenuationCoefficient, codes.UCUM.HounsfieldUnit
    return [
        _volume(row["volume_ml"]),
        hd.sr.Measurement(codes.SCT.LongAxis, row["long_axis_mm"], _MILLIMETRE),
        hd.sr.Measurement(codes.SCT.ShortAxis, row["short_axis_mm"], _MILLIMETRE),
        hd.sr.Measurement(attenuation, row["mean_hu"], hu, derivation=codes.SCT.Mean),
    ]


def _observers(reader: str | None) -> hd.sr.ObservationContext:
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid_of(PROGRAM), PROGRAM)
    person = reader and hd.sr.ObserverContext(
        codes.DCM.Person, hd.sr.PersonObserverIdentifyingAttributes(reader)
    )
    return hd.sr.ObservationContext(person or None, hd.sr.ObserverContext(codes.DCM.Device, device))


def _person(reader: str) -> str:
    """Return the reader's name as one component of a DICOM name, which gives some signs a meaning."""
    return one_line(reader.replace("=", " ").replace("^", " ") + "^")


def _sentences(report: Report) -> hd.sr.ContainerContentItem:
    caveats = [wording.unreviewed_line(report), *report["warnings"], *wording.limitations(report)]
    texts = [
        (codes.DCM.Finding, " ".join(report["summary"])),
        (codes.DCM.Impression, report["reading"]["impression"].replace("\n", "\r\n")),
        *(
            (codes.DCM.Comment, text)
            for text in (wording.signature_line(report), *caveats, wording.RESEARCH_ONLY)
        ),
    ]
    container = hd.sr.ContainerContentItem(
        _EVALUATIONS, is_content_continuous=False, relationship_type="CONTAINS"
    )
    container.ContentSequence = hd.sr.ContentSequence([_text(name, text) for name, text in texts if text])
    return container


def _text(name: Code, text: str) -> hd.sr.TextContentItem:
    return hd.sr.TextContentItem(name, text, relationship_type="CONTAINS")
