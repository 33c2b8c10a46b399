"""Slicer's sample CT of a liver. The Sample Data module would block the application while it downloads."""

import tempfile
from pathlib import Path

from slicer.i18n import tr as _

from ..steps import Steps
from . import dependencies
from .watching import share_in, watch

NAME = "CTLiver"
SHA256 = "e16eae0ae6fefa858c5c11e58f0f1bb81834d81b7102e021571056324ef6f37e"
ADDRESS = f"https://github.com/Slicer/SlicerTestingData/releases/download/SHA256/{SHA256}"


def fetch(cache: Path) -> Steps:
    """Return the path of the sample in a folder, into which it is downloaded unless it is there."""
    path = cache / f"LiverFuzzySeg-{SHA256[:8]}.nrrd"
    if path.exists():
        return path
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        part, here = Path(folder, "part"), Path(__file__).parent
        failure = yield from watch(
            lambda **how: dependencies.start_python("download", ADDRESS, SHA256, part, folders=[here], **how),
            Path(folder),
            lambda output: (_("Downloading"), share_in(output)),
        )
        if failure is not None:
            text = _("The sample could not be downloaded ({cause}). The phantom needs no internet.")
            raise dependencies.SetupError(text.format(cause=dependencies.last_line(failure)))
        return part.replace(path)
