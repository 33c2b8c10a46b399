"""Keeps Segment Editor's brush from erasing the segments of a result, which overlap on purpose."""

import slicer
import vtk
from slicer.util import VTKObservationMixin

from LiverFuzzySegLib.result.codec import SEGMENT_TAG

from .inputs import segmentsOf


class EditorGuard(VTKObservationMixin):
    """Sets any editor to Allow overlap when it is given a result, and back when it is given another node.

    In between, the user may choose otherwise.
    """

    def __init__(self) -> None:
        super().__init__()
        self._guarded: dict[
            str, tuple[str, int]
        ] = {}  # by the editor's ID: the result's, and the mode before
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.NodeAddedEvent, self.check)
        for event in (scene.EndImportEvent, scene.EndCloseEvent):  # both set the editors' modes
            self.addObserver(scene, event, self._startAgain)
        self.check()

    def check(self, *_event: object) -> None:
        """Look at what each editor has been given."""
        for editor in slicer.util.getNodesByClass("vtkMRMLSegmentEditorNode"):
            if not self.hasObserver(editor, vtk.vtkCommand.ModifiedEvent, self.check):
                self.addObserver(editor, vtk.vtkCommand.ModifiedEvent, self.check)
            node, key = editor.GetSegmentationNode(), editor.GetID()
            guarded, modeBefore = self._guarded.get(key, (None, editor.GetOverwriteMode()))
            if node is not None and node.GetID() == guarded:
                continue
            if node is not None and any(each.HasTag(SEGMENT_TAG) for each in segmentsOf(node).values()):
                self._guarded[key] = node.GetID(), modeBefore
                editor.SetOverwriteMode(editor.OverwriteNone)
            elif self._guarded.pop(key, None) and editor.GetOverwriteMode() == editor.OverwriteNone:
                editor.SetOverwriteMode(modeBefore)

    def _startAgain(self, *_event: object) -> None:
        self._guarded.clear()
        self.check()
