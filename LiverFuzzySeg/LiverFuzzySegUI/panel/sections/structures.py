"""The names of the structures that can be compared."""

from slicer.i18n import tr as _


def structureTitles() -> dict[str, str]:
    """Return the name to show for each structure that can be compared."""
    return {
        "liver": _("Liver"),
        "lesions": _("Lesions"),
        "vessels": _("Vessels"),
        "portal": _("Portal"),
        "hepatic": _("Hepatic"),
    }
