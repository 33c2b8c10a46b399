"""What a file says about a scan besides its voxels."""

from dataclasses import dataclass, field
from pathlib import Path

MAY_BE_CT = ("", "CT", "OT")  # modalities; converters write OT, for other


@dataclass(frozen=True)
class Notice:
    """A warning for the reader.

    Attributes
    ----------
    code
        A stable name whose first word is the stage that owns it, such as ``liver-cut-off``.
    text
        One or two sentences in a radiologist's words.
    """

    code: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Source:
    """The origin of a scan. Whatever could identify a patient stays out of `repr`, and so of logs.

    Attributes
    ----------
    image_numbers
        The DICOM image number of each slice k, or nothing.
    files
        The files that were read: for DICOM, those of the series in slice order.
    unpacked
        Keeps those files on the disk, if they came out of an archive.
    widest_step_mm
        The longest step between the acquired slices, where they were resampled to even ones.
    picture_shape
        The size [k, j, i] of a PNG or JPEG, which has no geometry to place it by.
    """

    modality: str = ""
    patient_name: str = field(default="", repr=False)
    patient_id: str = field(default="", repr=False)
    study_date: str = field(default="", repr=False)
    study_description: str = field(default="", repr=False)
    series_number: str = ""
    series_description: str = field(default="", repr=False)
    image_numbers: tuple[int, ...] = field(default=(), repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    unpacked: object = field(default=None, repr=False, compare=False)
    widest_step_mm: float = 0.0
    picture_shape: tuple[int, ...] = ()
    notices: tuple[Notice, ...] = ()
