"""Writing a whole result."""

import json
from collections.abc import Iterable
from typing import Any

from .. import codec
from ..findings import Findings
from ..measurements.summary import measure
from .folder import REPORT, PathLike, check_free, result_folder
from .voxel_files import label_map, write_nifti, write_segmentation


def save(
    findings: Findings,
    folder: PathLike,
    *,
    overwrite: bool = False,
    identified: bool = False,
    stl: bool = False,
    dicom_seg: bool = False,
    inputs: Iterable[PathLike] = (),
) -> dict[str, Any]:
    """Write the segmentation, the label map and the reports, and return the content of `report.json`."""
    inputs = (*inputs, *findings.ct.source.files)
    check_free(folder, overwrite, inputs)
    report = measure(findings)
    with result_folder(folder, overwrite, inputs) as staging:
        write_segmentation(staging / "segmentation.seg.nrrd", codec.encode(findings), findings.ct.grid)
        write_nifti(staging / "labels.nii.gz", label_map(findings), findings.ct.grid)
        (staging / REPORT).write_text(json.dumps(report, indent=2), encoding="utf-8")
    return report
