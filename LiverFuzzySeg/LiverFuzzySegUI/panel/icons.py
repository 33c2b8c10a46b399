"""The icons of the buttons: Slicer's own, and Qt's where Slicer has none that suits both themes."""

from typing import Any

import qt

ACCEPT, REJECT = "SP_DialogApplyButton", "SP_DialogCancelButton"
PREVIOUS, NEXT = "SP_ArrowUp", "SP_ArrowDown"
ADD, EDIT = ":/Icons/Add.png", ":/Icons/Edit.png"
DIAMETER = ":/Icons/MarkupsLineMouseModePlaceAdd.png"
MARKER = ":/Icons/MarkupsFiducialMouseModePlaceAdd.png"
UNDO, REDO = ":/Icons/Small/SlicerUndo.png", ":/Icons/Small/SlicerRedo.png"
HIDE = ":/Icons/Small/SlicerInvisible.png"
SAVE, COPY = ":/Icons/Small/SlicerSave.png", ":/Icons/Small/SlicerEditCopy.png"


def withIcon(button: Any, icon: str) -> Any:
    """Give a button one of these icons, and return it."""
    isSlicers = icon.startswith(":")
    button.setIcon(qt.QIcon(icon) if isSlicers else button.style().standardIcon(getattr(qt.QStyle, icon)))
    return button
