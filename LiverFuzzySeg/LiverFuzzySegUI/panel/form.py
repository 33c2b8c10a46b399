"""Rows of widgets, with or without a label in front."""

from typing import Any

import qt


class Form:
    """A grid. `QFormLayout` lets a wrapped label push rows over each other, and in Qt 5 cannot hide a row.

    Attributes
    ----------
    widget
        Holds the rows.
    """

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        self._grid = qt.QGridLayout(self.widget)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        # Slicer would make the panel as wide as the rows would like to be, not as they need to be.
        self._grid.setSizeConstraint(qt.QLayout.SetMinimumSize)
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        self._rows: list[list[Any]] = []

    def addRow(self, *parts: Any) -> None:
        """Add a widget that takes the whole width, or the text of a label and its field."""
        *texts, field = parts
        labels, index = [qt.QLabel(text) for text in texts], len(self._rows)
        for label in labels:
            self._grid.addWidget(label, index, 0)
        self._grid.addWidget(field, index, len(labels), 1, 2 - len(labels))
        self._rows.append([*labels, field])

    def showRow(self, field: Any, shown: bool) -> None:
        """Show or hide a field with its label."""
        for widget in self._rows[self._indexOf(field)]:
            widget.setVisible(shown)

    def letGrow(self, field: Any) -> None:
        """Give a field all the height that is left over."""
        self._grid.setRowStretch(self._indexOf(field), 1)

    def _indexOf(self, field: Any) -> int:
        return next(index for index, widgets in enumerate(self._rows) if widgets[-1] is field)
