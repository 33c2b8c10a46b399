"""Which of the liver, its Couinaud segments and the two parts the views show. Each fills the same space."""

from typing import Any

from slicer.i18n import tr as _

from LiverFuzzySegLib.result.findings import Role

from ...scene.result import Result
from ..controls import comboBox, require

_VIEWS = {
    "liver": (_("Whole liver"), (Role.LIVER,)),
    "segments": (_("Couinaud segments"), (Role.COUINAUD,)),
    "parts": (_("Remnant and resected part"), (Role.REMNANT, Role.RESECTED)),
}


class ViewChooser:
    """A list that shows one view and hides the others. It turns to a new cut by itself.

    Attributes
    ----------
    available
        The segments' IDs for each view that the result has.
    """

    def __init__(self) -> None:
        self.available: dict[str, list[str]] = {}
        self._node: Any = None
        self.widget = comboBox(_("What fills the liver in the slice and 3D views."))
        self.widget.connect("activated(int)", lambda index: self._show(list(self.available)[index]))

    def refresh(self, result: Result | None) -> None:
        """Follow the result's segments. What the user shows or hides in other modules stays."""
        segments = result.segments() if result and result.node.GetDisplayNode() else {}
        ids = {
            name: [key for key in segments if segments[key].role in roles]
            for name, (_label, roles) in _VIEWS.items()
        }
        before, sameResult = self.available, result is not None and result.node is self._node
        self.available, self._node = (
            {name: keys for name, keys in ids.items() if keys},
            result and result.node,
        )
        names, shown = list(self.available), self._shown()
        if names != list(before):
            self.widget.clear()
            self.widget.addItems([_VIEWS[name][0] for name in names])
        if names and (("parts" in names) != ("parts" in before) if sameResult else len(shown) > 1):
            self._show("parts" if "parts" in names else names[0])
        elif shown:
            self.widget.currentIndex = names.index(shown[-1])
        require(self.widget, "" if len(names) > 1 else _("Find the segments or choose a resection first."))

    def showSegments(self) -> None:
        """Turn to the Couinaud segments, unless a cut is planned."""
        if "segments" in self.available and "parts" not in self.available:
            self._show("segments")

    def _shown(self) -> list[str]:
        def visible(key: str) -> bool:
            display = self._node.GetDisplayNode()
            return bool(display.GetSegmentVisibility(key) and display.GetSegmentVisibility3D(key))

        return [name for name, keys in self.available.items() if any(map(visible, keys))]

    def _show(self, chosen: str) -> None:
        """The liver's outline stays in the slices, to be checked."""
        display = self._node.GetDisplayNode()
        for name, keys in self.available.items():
            for key in keys:
                show = display.SetSegmentVisibility3D if name == "liver" else display.SetSegmentVisibility
                show(key, name == chosen)
        self.widget.currentIndex = list(self.available).index(chosen)
