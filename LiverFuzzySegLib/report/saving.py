"""Writing a whole result."""

import importlib.util
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.progress import Progress, silent
from ..core.threads import together
from ..core.volume import Volume
from ..errors import InputError
from ..result import codec
from ..result.findings import Findings, Role, Segment
from ..result.markers import is_marker
from ..summary import up_to_date
from ..vessels.centrelines import centrelines
from .folder import REPORT, RESULT_FILES, ExportError, PathLike, check_free, result_folder
from .page import report_page
from .tables import LESION_COLUMNS, lesion_cells, write_csv
from .text import as_text, report_of
from .voxel_files import label_map, write_nifti, write_segmentation

_DICOM_SEG, _DICOM_SR = "segmentation.dcm", "measurements.dcm"
_EXPORT = re.compile(
    rf"{re.escape(_DICOM_SEG)}|{re.escape(_DICOM_SR)}|surfaces/({'|'.join(Role)})(-\d+)?\.stl"
)


def save(
    findings: Findings,
    folder: PathLike,
    *,
    overwrite: bool = False,
    identified: bool = False,
    stl: bool = False,
    dicom_seg: bool = False,
    dicom_sr: bool = False,
    inputs: Iterable[PathLike] = (),
    checkpoint: Progress = silent,
) -> dict[str, Any]:
    """Write the segmentation, the label map and the reports, and return the content of `report.json`.

    Either the result arrives whole or nothing changes. Other files in `folder` are left alone.
    If only an export fails, the rest is saved with a warning, and then `ExportError` is raised.

    Parameters
    ----------
    overwrite
        Replace a result that is already there.
    identified
        Name the patient and the study in the reports. DICOM files always do.
    stl, dicom_seg
        Also write a surface for each segment that counts, or a DICOM SEG of them all.
    dicom_sr
        Also write the measurements as a DICOM structured report, and the SEG that it refers to.
    inputs
        Files that must not be replaced, besides those of the CT and of the masks that were given.
    checkpoint
        Called before the files are written, and before they are moved in. It may raise `Cancelled`.
    """
    dicom_seg = dicom_seg or dicom_sr
    check_exports(findings.ct, stl=stl, dicom_seg=dicom_seg)
    if not findings.liver.mask.voxels.any():
        raise InputError("The liver segment is empty, so there is nothing to report. Undo the last edit.")
    findings = up_to_date(findings)
    shown = [segment for segment in findings.segments if segment.counted and segment.mask.voxels.any()]
    exports = [f"surfaces/{segment.id}.stl" for segment in shown if stl]
    exports += [_DICOM_SEG] * dicom_seg + [_DICOM_SR] * dicom_sr
    inputs = (*inputs, *findings.inputs, *findings.ct.source.files)
    check_free(folder, overwrite, inputs, [*RESULT_FILES, *exports])
    checkpoint("Writing the report", 0.1)
    grid = findings.ct.grid
    with result_folder(folder, overwrite, inputs, earlier_exports(Path(folder))) as staging:
        (report, failures), *_ = together(
            lambda: _write_reports(staging, findings, shown, exports, identified),
            lambda: write_segmentation(staging / "segmentation.seg.nrrd", codec.encode(findings), grid),
            lambda: write_nifti(staging / "labels.nii.gz", label_map(findings), grid),
            lambda: _write_text(staging / "centrelines.json", json.dumps(centrelines(findings).as_json())),
        )
        checkpoint("Writing the report", 1)
    if failures:
        raise ExportError(" ".join(["The result was saved, but not all exports.", *failures.values()]))
    return report


def check_exports(ct: Volume, *, stl: bool = False, dicom_seg: bool = False) -> None:
    """Refuse exports that cannot be made, before any time is spent on the scan."""
    if stl and not importlib.util.find_spec("vtkmodules"):
        raise InputError("STL surfaces need VTK. Install it with: pip install vtk")
    if dicom_seg:
        from .dicom_source import source_images

        source_images(ct)


def _write_reports(
    staging: Path, findings: Findings, shown: list[Segment], exports: list[str], identified: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """Write all that needs the measurements, and return them with the warnings of `_write_exports`."""
    report = report_of(findings, identified=identified)
    failures = _write_exports(staging, findings, report, shown, exports)
    if written := [name for name in exports if name not in failures]:
        report["exports"] = written
    report["warnings"] = [*report["warnings"], *failures.values()]
    _write_text(staging / "report.html", report_page(findings, report))
    write_csv(staging / "lesions.csv", LESION_COLUMNS, map(lesion_cells, report["lesions"]))
    _write_text(staging / "report.txt", as_text(report))
    _write_text(staging / REPORT, json.dumps(report, indent=2, allow_nan=False))
    return report, failures


def _write_exports(
    staging: Path, findings: Findings, report: dict[str, Any], shown: list[Segment], names: list[str]
) -> dict[str, str]:
    """Write each export, and return a warning for each that failed. A fault of the disk ends the save."""
    failures = {}
    for name in names:
        path = staging / name
        try:
            if name == _DICOM_SEG:
                from .dicom_seg import write_dicom_seg

                targets = {row["id"] for row in report["lesions"] if row["is_target"]}
                drawn = [replace(each, target=each.id in targets) for each in shown if not is_marker(each)]
                write_dicom_seg(path, findings, drawn)
            elif name == _DICOM_SR:
                from .dicom_sr import write_dicom_sr

                write_dicom_sr(path, staging / _DICOM_SEG, findings, report)
            else:
                from .surfaces import write_stl

                path.parent.mkdir(exist_ok=True)
                write_stl(path, findings[path.stem].mask)
        except OSError:
            raise
        except Exception as error:  # another program's message may quote the patient's data
            path.unlink(missing_ok=True)
            cause = error if isinstance(error, InputError) else f"an unexpected {type(error).__name__}."
            failures[name] = f"{name} could not be made: {cause}"
    return failures


def _write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


def earlier_exports(folder: Path) -> list[str]:
    """Return the exports that an earlier report lists, which would be stale beside a new one."""
    try:
        return [
            name for name in json.loads((folder / REPORT).read_bytes())["exports"] if _EXPORT.fullmatch(name)
        ]
    except (OSError, ValueError, KeyError, TypeError):
        return []
