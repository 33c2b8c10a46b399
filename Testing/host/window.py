"""The main window: the module panel beside the views of the current layout."""

import slicer
import vtk
from PyQt5 import QtCore, QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal

from . import views
from .mrml_widgets import Watch

PANEL_WIDTH_PX = 440
_WIDGETS = {
    "vtkMRMLSliceNode": views.qMRMLSliceWidget,
    "vtkMRMLViewNode": views.qMRMLThreeDWidget,
    "vtkMRMLPlotViewNode": views.qMRMLPlotWidget,
}


class qSlicerLayoutManager(QtCore.QObject):
    """Slicer's layout logic decides which views are shown; they are laid out two to a row."""

    layoutChanged = pyqtSignal(int)
    layout = pyqtProperty(int, lambda self: self._node().GetViewArrangement(), lambda s, v: s.setLayout(v))
    threeDViewCount = pyqtProperty(int, lambda self: len(self._ofKind(views.qMRMLThreeDWidget)))
    plotViewCount = pyqtProperty(int, lambda self: len(self._ofKind(views.qMRMLPlotWidget)))
    tableViewCount = pyqtProperty(int, lambda self: 0)

    def __init__(self, viewport):
        super().__init__(viewport)
        self._grid = QtWidgets.QGridLayout(viewport, spacing=2)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._widgets = {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._watch = Watch(self._arrange)
        self._watch.follow([self._node(), slicer.mrmlScene], vtk.vtkCommand.ModifiedEvent)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self._arrange()

    def _node(self):
        return self._logic.GetLayoutNode()

    def _arrange(self):
        shown = [node for node in self._logic.GetViewNodes() if node.GetClassName() in _WIDGETS]
        if slicer.mrmlScene.IsBatchProcessing() or shown == vars(self).get("_shown"):
            return
        self._shown = shown
        for widget in self._widgets.values():
            widget.hide()
        for index, node in enumerate(shown):
            if node not in self._widgets:
                self._widgets[node] = _WIDGETS[node.GetClassName()](node)
            width, height = views.VIEW_SIZE
            self._widgets[node]._view._resize(width, 2 * height if len(shown) == 2 else height)
            self._grid.addWidget(self._widgets[node], *divmod(index, 2))
            self._widgets[node].show()
        self.layoutChanged.emit(self.layout)

    def _ofKind(self, kind):
        return [widget for widget in self._widgets.values() if isinstance(widget, kind)]

    def setLayout(self, layout):
        self._node().SetViewArrangement(layout)

    def layoutLogic(self):
        return self._logic

    def sliceViewNames(self):
        return [widget.sliceViewName for widget in self._ofKind(views.qMRMLSliceWidget)]

    def sliceWidget(self, name):
        return next((w for w in self._ofKind(views.qMRMLSliceWidget) if w.sliceViewName == name), None)

    def threeDWidget(self, index):
        return dict(enumerate(self._ofKind(views.qMRMLThreeDWidget))).get(index)

    def plotWidget(self, index):
        return dict(enumerate(self._ofKind(views.qMRMLPlotWidget))).get(index)

    def mrmlSliceLogics(self):
        return slicer.app.applicationLogic().GetSliceLogics()

    def resetThreeDViews(self):
        for widget in self._ofKind(views.qMRMLThreeDWidget):
            widget.threeDView().resetFocalPoint()

    def resetSliceViews(self):
        for widget in self._ofKind(views.qMRMLSliceWidget):
            widget.fitSliceToBackground()


class qSlicerModuleSelectorToolBar(QtCore.QObject):
    moduleSelected = pyqtSignal(str)
    selectedModule = pyqtProperty(str, lambda self: self._module.name if self._module else "")

    def __init__(self, panel):
        super().__init__(panel)
        self._module = None

    def selectModule(self, name):
        module = slicer.app._real.moduleManager().module(name)
        if module is self._module:
            return
        if self._module:
            self._module.widgetRepresentation().exit()
            self.parent().takeWidget()
        self._module = module
        self.parent().setWidget(module.widgetRepresentation())
        module.widgetRepresentation().show()
        module.widgetRepresentation().enter()
        self.moduleSelected.emit(name)


class qSlicerMainWindow(QtWidgets.QMainWindow):
    def __init__(self):
        super().__init__(objectName="qSlicerMainWindow")
        panel = QtWidgets.QScrollArea(widgetResizable=True, objectName="ModulePanel")
        panel.setFixedWidth(PANEL_WIDTH_PX)
        viewport = QtWidgets.QWidget()
        self.setCentralWidget(QtWidgets.QWidget())
        row = QtWidgets.QHBoxLayout(self.centralWidget())
        row.addWidget(panel)
        row.addWidget(viewport)
        self._selector = qSlicerModuleSelectorToolBar(panel)
        self._layoutManager = qSlicerLayoutManager(viewport)

    def moduleSelector(self):
        return self._selector
