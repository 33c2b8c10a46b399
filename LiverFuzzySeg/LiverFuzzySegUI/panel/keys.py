"""Keys that work anywhere in the main window."""

from collections.abc import Callable
from typing import Any

import qt
import slicer


class Keys:
    """Each key calls a function."""

    def __init__(self, handlers: dict[str, Callable[[], object]]) -> None:
        self._handlers = handlers
        self._shortcuts: list[Any] = []

    @classmethod
    def pressing(cls, buttons: dict[str, Any]) -> "Keys":
        """Return keys that press buttons, and so do nothing while those are disabled."""
        for key, button in buttons.items():
            button.toolTip = button.whatsThis = f"{button.toolTip} [{key}]"
        return cls({key: button.click for key, button in buttons.items()})

    def enable(self, enabled: bool) -> None:
        """Take the keys, or give them back to other modules."""
        if enabled and not self._shortcuts and (window := slicer.util.mainWindow()) is not None:
            for key, handler in self._handlers.items():
                shortcut = qt.QShortcut(window)
                shortcut.setKey(qt.QKeySequence(key))
                shortcut.autoRepeat = False  # a key that is held must not accept lesions unseen
                shortcut.connect("activated()", lambda *, handler=handler: handler())
                self._shortcuts.append(shortcut)
        for shortcut in self._shortcuts:
            shortcut.enabled = enabled
