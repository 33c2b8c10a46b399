"""Keys that work anywhere in the main window while the module is open."""

from typing import Any

import qt
import slicer


class Keys:
    """Each key presses a button, so it does nothing while that button is disabled."""

    def __init__(self, buttons: dict[str, Any]) -> None:
        self._buttons = buttons
        self._shortcuts: list[Any] = []
        for key, button in buttons.items():
            button.toolTip = button.whatsThis = f"{button.toolTip} [{key}]"

    def enable(self, enabled: bool) -> None:
        """Take the keys, or give them back to other modules."""
        window = slicer.util.mainWindow()
        if enabled and window is not None and not self._shortcuts:
            for key, button in self._buttons.items():
                shortcut = qt.QShortcut(window)
                shortcut.setKey(qt.QKeySequence(key))
                shortcut.connect("activated()", lambda *, button=button: button.click())
                self._shortcuts.append(shortcut)
        for shortcut in self._shortcuts:
            shortcut.enabled = enabled
