"""Undo for a result. Review states and calipers are segment tags, so they come back with the voxels.

Slicer's `vtkSegmentationHistory` copies every segment back at each step, after which all would be
drawn, sent and measured again. A step here touches only the segments that differ.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer

from . import surfaces
from .inputs import LABELMAP, labelOf, labelsOf, segmentsOf

_STATES = 30  # states share the voxels that did not change between them

_State = dict[str, Any]  # a `vtkSegment` for each ID, whose label map is never changed


class History:
    """The states of one segmentation node, whether the module or Segment Editor made them."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._states: list[_State] = []
        self._position = 0  # of the last state saved or restored, counted from 1
        self._saved: object = None  # the labels of that state, while its voxels stand
        self._copies: dict[int, Any] = {}  # of the node's label maps, by VTK's unique time stamps
        self.save()

    def close(self) -> None:
        """Free the states."""
        self._states, self._copies, self._position = [], {}, 0

    @property
    def canUndo(self) -> bool:
        """Whether there is an earlier state."""
        return self._position > (0 if self._edited else 1)

    @property
    def canRedo(self) -> bool:
        """Whether an undo can be taken back."""
        return self._position < len(self._states) and not self._edited

    def voxelsChanged(self) -> None:
        """Take note of an edit of the voxels."""
        self._saved = None

    def save(self) -> None:
        """Keep the present state, unless it is kept already or is the blank before a first result."""
        segments = segmentsOf(self._node)
        if self._edited and (self._position or segments):
            state = {key: self._kept(segment) for key, segment in segments.items()}
            self._states = [*self._states[: self._position], state][-_STATES:]
            self._arrivedAt(len(self._states))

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
        if self.canUndo:
            self.save()
            self._restore(self._position - 1)

    def redo(self) -> None:
        """Go forward one step."""
        if self.canRedo:
            self._restore(self._position + 1)

    def _kept(self, segment: Any) -> Any:
        kept = slicer.vtkSegment()
        kept.DeepCopyMetadata(segment)
        if (image := segment.GetRepresentation(LABELMAP)) is not None:
            if image.GetMTime() not in self._copies:
                self._copies[image.GetMTime()] = _copy(image)
            kept.AddRepresentation(LABELMAP, self._copies[image.GetMTime()])
        return kept

    def _restore(self, position: int) -> None:
        state, segmentation = self._states[position - 1], self._node.GetSegmentation()
        withSurfaces = surfaces.areShown(self._node)
        with self._changing():
            for key in segmentsOf(self._node).keys() - state.keys():
                segmentation.RemoveSegment(key)
            fresh: dict[int, Any] = {}
            for index, (key, kept) in enumerate(state.items()):
                segment = segmentation.GetSegment(key) or slicer.vtkSegment()
                hasVoxels = self._hasVoxels(segment, kept)
                if not hasVoxels or labelOf(segment) != labelOf(kept):
                    segment.DeepCopyMetadata(kept)
                    if not hasVoxels:
                        self._giveVoxels(segment, kept, fresh, withSurface=withSurfaces)
                    segment.Modified()
                if segmentation.GetSegment(key) is None:
                    segmentation.AddSegment(segment, key)
                if segmentation.GetSegmentIndex(key) != index:
                    segmentation.SetSegmentIndex(key, index)
        self._arrivedAt(position)

    def _hasVoxels(self, segment: Any, kept: Any) -> bool:
        image = segment.GetRepresentation(LABELMAP)
        same = image is not None and self._copies.get(image.GetMTime()) is kept.GetRepresentation(LABELMAP)
        return same and segment.GetLabelValue() == kept.GetLabelValue()

    def _giveVoxels(self, segment: Any, kept: Any, fresh: dict[int, Any], *, withSurface: bool) -> None:
        """Segments that shared a layer share its copy in `fresh`."""
        if (image := kept.GetRepresentation(LABELMAP)) is not None:
            if (time := image.GetMTime()) not in fresh:
                fresh[time] = _copy(image)
                self._copies[fresh[time].GetMTime()] = image
            segment.AddRepresentation(LABELMAP, fresh[time])
        if withSurface:
            surfaces.outdate(segment)

    def _arrivedAt(self, position: int) -> None:
        self._position, self._saved = position, labelsOf(self._node)
        images = (segment.GetRepresentation(LABELMAP) for segment in segmentsOf(self._node).values())
        times = {image.GetMTime() for image in images if image is not None}
        self._copies = {time: data for time, data in self._copies.items() if time in times}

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


def _copy(data: Any) -> Any:
    copy = data.NewInstance()
    copy.DeepCopy(data)
    return copy
