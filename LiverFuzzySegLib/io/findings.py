"""Reading a result back."""

from collections.abc import Mapping

from ..adoption import adopt
from ..anatomy.scan import prepare_ct
from ..core.volume import Volume
from ..result.findings import Findings
from .masks import read_records
from .reading import AnyPath, read_volume


def read_findings(
    ct: Volume | AnyPath,
    segmentation: AnyPath,
    *,
    series: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Findings:
    """Read a saved result, or another program's outlines, with the CT on which they were made.

    Parameters
    ----------
    series
        The series to read, where a DICOM folder has several.
    names
        What some segments are, such as ``lesion``, by their own names or numbers.
    """
    scan = prepare_ct(ct if isinstance(ct, Volume) else read_volume(ct, series=series))
    return adopt(scan, read_records(segmentation, scan, names))
