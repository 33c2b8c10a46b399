"""Fields for the reader's own words, which are stored without a button."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

_FOCUS_CHANGED = "focusChanged(QWidget*,QWidget*)"


class TextField:
    """Stores its text on Return, when the focus leaves, and before it turns to another subject.

    Parameters
    ----------
    store
        Called with the subject for which the text was typed, and the text.
    """

    def __init__(self, hint: str, store: Callable[[Any, str], object], lines: int = 1) -> None:
        self._store, self._property = store, "text" if lines == 1 else "plainText"
        self._subject: Any = None
        self._stored = self._unchanged = ""
        self.widget = qt.QLineEdit() if lines == 1 else qt.QPlainTextEdit()
        self.widget.placeholderText = hint
        if lines == 1:
            self.widget.connect("returnPressed()", self._onReturn)
        else:
            self.widget.tabChangesFocus = True
            self.widget.setFixedHeight((lines + 1) * self.widget.fontMetrics().lineSpacing())
        slicer.app.connect(_FOCUS_CHANGED, self.commit)

    def close(self) -> None:
        """Let go of the application."""
        slicer.app.disconnect(_FOCUS_CHANGED, self.commit)

    def show(self, subject: Any, stored: str) -> None:
        """Show what is stored for a subject, unless that would undo what is being typed for it."""
        if subject != self._subject:
            self.commit()
        elif stored == self._stored or self._text != self._unchanged:
            return
        self._subject, self._stored, self._unchanged = subject, stored, stored
        setattr(self.widget, self._property, stored)

    def commit(self) -> None:
        """Store the text, if it has been changed."""
        if self._subject is not None and self._text != self._unchanged:
            self._unchanged = self._text
            self._store(self._subject, self._text)

    @property
    def _text(self) -> str:
        return getattr(self.widget, self._property)

    def _onReturn(self) -> None:
        self.commit()
        self.widget.clearFocus()  # so that the next key is a command again
