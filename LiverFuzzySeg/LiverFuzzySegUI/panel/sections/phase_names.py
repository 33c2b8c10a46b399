"""The names of the contrast phases."""

import functools

from slicer.i18n import tr as _

from LiverFuzzySegLib.phases.names import Phase


@functools.cache
def phaseNames() -> dict[str, str]:
    """Return the name to show for each phase, in the order of time."""
    return {
        Phase.UNENHANCED: _("Unenhanced"),
        Phase.ARTERIAL: _("Arterial"),
        Phase.PORTAL: _("Portal"),
        Phase.DELAYED: _("Delayed"),
    }
