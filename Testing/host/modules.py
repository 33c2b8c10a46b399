"""Slicer's modules: the real logics of the built-in ones, and scripted ones loaded from their files."""

import importlib.util
import sys
from pathlib import Path

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal

from .mrml_widgets import qMRMLSegmentEditorWidget, qMRMLWidget
from .pythonqt.properties import stored
from .pythonqt.proxies import wrap

_LOGICS = {
    "Colors": "vtkMRMLColorLogic",
    "Cameras": "vtkSlicerCamerasModuleLogic",
    "Units": "vtkSlicerUnitsLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Models": "vtkSlicerModelsLogic",
    "Transforms": "vtkSlicerTransformLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Data": "vtkSlicerDataModuleLogic",
}


class qSlicerScriptedLoadableModuleWidget(qMRMLWidget):
    isEntered = pyqtProperty(bool, lambda self: self._entered)

    def __init__(self, module):
        super().__init__()
        self._module, self._entered, self._python = module, False, None
        QtWidgets.QVBoxLayout(self)

    def self(self):
        return self._python

    def _call(self, name):
        if hasattr(self._python, name):
            getattr(self._python, name)()

    def reload(self):
        if widgetClass := self._module._widgetClass():
            self._python = widgetClass(wrap(self))
            setattr(slicer.modules, f"{self._module.name}Widget", self._python)
            self._call("setup")

    def enter(self):
        self._entered = True
        self._call("enter")

    def exit(self):
        self._entered = False
        self._call("exit")


class qSlicerLoadableModule(QtCore.QObject):
    name = pyqtProperty(str, lambda self: self._name)

    def __init__(self, name, logic=None):
        super().__init__()
        self._name, self._logic, self._widget = name, logic, None

    def logic(self):
        return self._logic

    def _widgetClass(self):
        return None

    def widgetRepresentation(self):
        if self._widget is None:
            self._widget = qSlicerScriptedLoadableModuleWidget(self)
            self._widget.reload()
            self._widget.setMRMLScene(slicer.mrmlScene)
        return self._widget


class qSlicerScriptedLoadableModule(qSlicerLoadableModule):
    path = pyqtProperty(str, lambda self: self._path)
    title = stored(str, "")
    categories = stored("QStringList", [])
    contributors = stored("QStringList", [])
    dependencies = stored("QStringList", [])
    helpText = stored(str, "")
    acknowledgementText = stored(str, "")
    hidden = stored(bool, False)
    icon = stored(QtGui.QIcon, QtGui.QIcon())

    def __init__(self, name, path, source):
        super().__init__(name)
        self._path, self._source = str(path), source

    def _widgetClass(self):
        return getattr(sys.modules[self._source], f"{self.name}Widget", None)


class SegmentEditorWidget:
    """As in Slicer, the editor lets go of its segmentation when the scene closes."""

    def __init__(self, parent):
        self.parent = parent
        self.editor = wrap(qMRMLSegmentEditorWidget(parent._real))
        self.editor.setMRMLScene(slicer.mrmlScene)
        self.selectParameterNode()
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, self._release)

    def _release(self, *_):
        self.editor.setSegmentationNode(None)

    def selectParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("SegmentEditor")
            slicer.mrmlScene.AddNode(node)
        self.editor.setMRMLSegmentEditorNode(node)

    def enter(self):
        self.selectParameterNode()
        if self.editor.segmentationNode() is None:
            scene, kind = slicer.mrmlScene, "vtkMRMLSegmentationNode"
            self.editor.setSegmentationNode(scene.GetFirstNodeByClass(kind) or scene.AddNewNodeByClass(kind))


class qSlicerModuleManager(QtCore.QObject):
    moduleAboutToBeUnloaded = pyqtSignal(str)

    def __init__(self):
        super().__init__()
        self._modules = {}

    def module(self, name):
        return self._modules.get(name)

    def modulesNames(self):
        return list(self._modules)

    def _add(self, module):
        self._modules[module.name] = module
        setattr(slicer.modules, module.name.lower(), wrap(module))

    def _loadBuiltIn(self):
        application = slicer.app.applicationLogic()
        for name, className in _LOGICS.items():
            logic = getattr(slicer, className)()
            logic.SetMRMLApplicationLogic(application)
            application.SetModuleLogic(name, logic)
            logic.SetMRMLScene(slicer.mrmlScene)
            self._add(qSlicerLoadableModule(name, logic))
        self._add(qSlicerScriptedLoadableModule("SegmentEditor", __file__, __name__))

    def _loadFolder(self, folder):
        """Like Slicer: put only this folder on the path, and take every Python file in it for a module."""
        sys.path.insert(0, str(folder))
        for path in sorted(Path(folder).glob("*.py")):
            spec = importlib.util.spec_from_file_location(path.stem, path)
            sys.modules[path.stem] = source = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(source)
            module = qSlicerScriptedLoadableModule(path.stem, path, path.stem)
            setattr(slicer.modules, f"{path.stem}Instance", getattr(source, path.stem)(wrap(module)))
            if missing := set(module.dependencies) - set(self._modules):
                raise RuntimeError(f"{path.stem} depends on modules that are not loaded: {missing}")
            self._add(module)

    def _unload(self):
        for name, module in self._modules.items():
            self.moduleAboutToBeUnloaded.emit(name)
            if module._widget:
                module._widget._call("cleanup")
