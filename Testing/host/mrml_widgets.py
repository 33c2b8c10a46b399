"""Stand-ins for Slicer's widgets, over the real scene. Every public name here exists in Slicer."""

import weakref
from typing import ClassVar

import slicer
import vtk
from PyQt5 import QtCore, QtWidgets, sip
from PyQt5.QtCore import pyqtProperty, pyqtSignal

from . import problems
from .ctk_widgets import row_of
from .pythonqt.properties import stored


class Watch:
    """Calls a widget's method on VTK events for as long as the widget lives, without keeping it alive."""

    def __init__(self, method):
        self._method = weakref.WeakMethod(method)
        self._tags = []

    def follow(self, subjects, *events):
        for subject, tag in self._tags:
            subject.RemoveObserver(tag)
        subjects = [subject for subject in subjects if subject is not None]
        self._tags = [(s, s.AddObserver(event, self._notify)) for s in subjects for event in events]

    def _notify(self, *_):
        method = self._method()
        if method is None or sip.isdeleted(method.__self__):
            self.follow([])
        else:
            method()


class qMRMLWidget(QtWidgets.QWidget):
    _SIGNALS: ClassVar = {"mrmlSceneChanged(vtkMRMLScene*)": "_sceneChanged"}
    _sceneChanged = pyqtSignal(object)
    _scene = None

    def setMRMLScene(self, scene):
        self._scene = scene
        self._sceneChanged.emit(scene)

    def mrmlScene(self):
        return self._scene


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Like the real one, it selects the first node by itself unless `noneEnabled` is set."""

    _SIGNALS: ClassVar = {
        "currentNodeChanged(vtkMRMLNode*)": "_nodeChanged",
        "currentNodeChanged(bool)": "_validChanged",
        "nodeActivated(vtkMRMLNode*)": "_nodeActivated",
    }
    _nodeChanged = pyqtSignal(object)
    _validChanged = pyqtSignal(bool)
    _nodeActivated = pyqtSignal(object)
    currentNodeIDChanged = pyqtSignal(str)

    nodeTypes = stored("QStringList", [], "_refresh")
    hideChildNodeTypes = stored("QStringList", [], "_refresh")
    showChildNodeTypes = stored(bool, True, "_refresh")
    showHidden = stored(bool, False, "_refresh")
    noneEnabled = stored(bool, False, "_refresh")
    noneDisplay = stored(str, "None", "_refresh")
    baseName = stored(str, "")
    addEnabled = stored(bool, True)
    removeEnabled = stored(bool, True)
    editEnabled = stored(bool, False)
    renameEnabled = stored(bool, False)
    selectNodeUponCreation = stored(bool, True)
    currentNodeID = pyqtProperty(str, lambda self: self._id, lambda self, id: self.setCurrentNodeID(id))

    def __init__(self, parent=None):
        super().__init__(parent, enabled=False)
        self._scene, self._id, self._highlighted, self._attributes = None, "", "", {}
        self._nodes, self._entries = [], []
        self._combo = QtWidgets.QComboBox(minimumContentsLength=8)
        self._combo.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        row_of(self, self._combo)
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Fixed)
        self._combo.currentIndexChanged.connect(self._announce)
        self._combo.activated.connect(self._onActivated)
        self._combo.highlighted.connect(self._onHighlighted)
        self._sceneWatch, self._nodeWatch = Watch(self._refresh), Watch(self._refresh)

    def setMRMLScene(self, scene):
        self._scene = scene
        events = slicer.vtkMRMLScene
        self._sceneWatch.follow(
            [scene], events.NodeAddedEvent, events.NodeRemovedEvent, events.EndBatchProcessEvent
        )
        self.setEnabled(scene is not None)
        self._refresh()

    def mrmlScene(self):
        return self._scene

    def addAttribute(self, nodeType, name, value=None):
        self._attributes[nodeType, name] = value
        self._refresh()

    def _hasType(self, node):
        if not self.showChildNodeTypes:
            return node.GetClassName() in self.nodeTypes
        return any(map(node.IsA, self.nodeTypes)) and not any(map(node.IsA, self.hideChildNodeTypes))

    def _accepts(self, node):
        for (nodeType, name), wanted in self._attributes.items():
            value = node.GetAttribute(name)
            if node.IsA(nodeType) and (value is None or (wanted is not None and value != str(wanted))):
                return False
        return self.showHidden or not node.GetHideFromEditors()

    def _refresh(self):
        kinds = self.nodeTypes if self._scene else ()
        present = [node for kind in kinds for node in slicer.util.getNodesByClass(kind, self._scene)]
        nodes = list(
            dict.fromkeys(node for node in (*self._nodes, *present) if node in present)
        )  # by arrival
        if nodes != self._nodes:
            self._nodes = nodes
            self._nodeWatch.follow(nodes, vtk.vtkCommand.ModifiedEvent)
        entries = [(self.noneDisplay, "")] * self.noneEnabled
        entries += [
            (node.GetName(), node.GetID()) for node in filter(self._accepts, filter(self._hasType, nodes))
        ]
        if entries == self._entries:
            return
        self._entries = entries
        with QtCore.QSignalBlocker(self._combo):
            self._combo.clear()
            for entry in entries:
                self._combo.addItem(*entry)
            self._combo.setCurrentIndex(max(self._combo.findData(self._id), 0))
        self._announce()

    def _announce(self):
        if (chosen := self._combo.currentData() or "") != self._id:
            self._id = chosen
            self._nodeChanged.emit(self.currentNode())
            self._validChanged.emit(bool(chosen))
            self.currentNodeIDChanged.emit(chosen)

    def _onActivated(self):
        self._highlighted = self._id
        self._nodeActivated.emit(self.currentNode())

    def _onHighlighted(self, index):
        self._highlighted = self._combo.itemData(index)

    def currentNode(self):
        return self._scene.GetNodeByID(self._id) if self._id else None

    def setCurrentNode(self, node):
        self.setCurrentNodeID(node if isinstance(node, str) else node.GetID() if node else "")

    def setCurrentNodeID(self, nodeID):
        if not isinstance(nodeID, str):
            raise TypeError("a node ID is a string")
        if nodeID and nodeID == self._highlighted and self._combo.findData(nodeID) >= 0:
            return  # as the real one does, even if the box shows another entry
        index = self._combo.findData(nodeID)
        self._combo.setCurrentIndex(0 if index < 0 and self.noneEnabled else index)
        # The real one picks the node by sending Enter to its list, as if the user had.
        if index < 0 or not nodeID:
            self._highlighted = ""
        else:
            self._onActivated()

    def nodeCount(self):
        return self._combo.count() - self.noneEnabled

    def nodeFromIndex(self, index):
        return self._scene.GetNodeByID(self._combo.itemData(index + self.noneEnabled))


class qMRMLSegmentEditorWidget(qMRMLWidget):
    """Segment Editor's real logic and undo history, without its effects."""

    def __init__(self, parent=None):
        super().__init__(parent)
        self._logic = slicer.vtkSlicerSegmentEditorLogic()
        self._logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self._logic.SetMaximumNumberOfUndoStates(10)

    def setMRMLScene(self, scene):
        super().setMRMLScene(scene)
        self._logic.SetMRMLScene(scene)

    def setMRMLSegmentEditorNode(self, node):
        self._logic.SetSegmentEditorNode(node)

    def mrmlSegmentEditorNode(self):
        return self._logic.GetSegmentEditorNode()

    def _hasEditorNode(self):
        if self.mrmlSegmentEditorNode() is None:
            problems.report("Segment Editor was used before it had a vtkMRMLSegmentEditorNode")
        return self.mrmlSegmentEditorNode() is not None

    def setSegmentationNode(self, node):
        if self._hasEditorNode():
            self._logic.SetSegmentationNode(node)

    def segmentationNode(self):
        return self._logic.GetSegmentationNode()

    def setSourceVolumeNode(self, node):
        if self._hasEditorNode():
            self._logic.SetSourceVolumeNode(node)

    def sourceVolumeNode(self):
        return self._logic.GetSourceVolumeNode()

    def setCurrentSegmentID(self, segmentID):
        if self._hasEditorNode():
            self._logic.SetCurrentSegmentID(segmentID)

    def currentSegmentID(self):
        return self._logic.GetCurrentSegmentID()

    def saveStateForUndo(self):
        self._logic.SaveStateForUndo()

    def undo(self):
        self._logic.Undo()

    def redo(self):
        self._logic.Redo()
