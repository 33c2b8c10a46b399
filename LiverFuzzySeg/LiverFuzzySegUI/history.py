"""Undo for a result. Review states and calipers are segment tags, so they come back with the voxels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer
import vtk

from .inputs import labelsOf

_STATES = 30  # states share the voxels that did not change between them


class History:
    """The states of one segmentation node, whether the module or Segment Editor made them."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._states = slicer.vtkSegmentationHistory()
        self._states.SetMaximumNumberOfStates(_STATES)
        self._states.SetSegmentation(node.GetSegmentation())
        self._saved: object = None  # the labels of the last state saved or restored, while its voxels stand
        self._position = self._latest = 0  # of that state and of the last to redo, counted from 1
        self._touched = False
        self._states.AddObserver(vtk.vtkCommand.ModifiedEvent, self._onTouched)
        self.save()

    def close(self) -> None:
        """Free the states."""
        self._states.RemoveAllObservers()
        self._states.SetSegmentation(None)

    @property
    def canUndo(self) -> bool:
        """Whether there is an earlier state."""
        return self._position > (0 if self._edited else 1)

    @property
    def canRedo(self) -> bool:
        """Whether an undo can be taken back."""
        return self._position < self._latest and not (self._edited or self._touched)

    def voxelsChanged(self) -> None:
        """Take note of an edit of the voxels."""
        self._saved = None

    def save(self) -> None:
        """Keep the present state, unless it is kept already or is the blank before a first result."""
        if self._edited and (self._position or self._node.GetSegmentation().GetNumberOfSegments()):
            self._states.SaveState()
            self._latest = self._states.GetNumberOfStates()
            self._arrivedAt(self._latest)

    @contextmanager
    def edit(self) -> Iterator[None]:
        """Make what happens within one undo step, here and in Segment Editor."""
        self.save()
        with self._changing():
            yield
        self.voxelsChanged()
        self.save()

    def undo(self) -> None:
        """Go back one step."""
        if not self.canUndo:
            return
        self.save()
        position = self._position
        with self._changing():
            # Saving the scene or switching the 3D surfaces is an edit to Slicer, but none to the reader.
            if self._touched:
                self._states.RestorePreviousState()
                position = self._latest = self._states.GetNumberOfStates() - 1
            self._states.RestorePreviousState()
        self._arrivedAt(position - 1)

    def redo(self) -> None:
        """Go forward one step."""
        if self.canRedo:
            with self._changing():
                self._states.RestoreNextState()
            self._arrivedAt(self._position + 1)

    def _arrivedAt(self, position: int) -> None:
        self._position, self._saved, self._touched = position, labelsOf(self._node), False

    def _onTouched(self, *_: object) -> None:
        self._touched = True

    @property
    def _edited(self) -> bool:
        return self._saved != labelsOf(self._node)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        # Else Segment Editor's next Undo would discard this change along with its own last one.
        widget = getattr(slicer.modules, "SegmentEditorWidget", None)  # absent until it is first opened
        if widget is not None and widget.editor.segmentationNode() is self._node:
            widget.editor.saveStateForUndo()
        with slicer.util.NodeModify(self._node):
            yield
