"""Slice, 3D and plot views: Slicer's displayable managers, rendered off screen on request."""

import numpy as np
import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets
from PyQt5.QtCore import pyqtProperty
from vtk.util.numpy_support import vtk_to_numpy

from .mrml_widgets import Watch

VIEW_SIZE = (480, 440)
_SLICE_MANAGERS = [
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLCrosshairDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLMarkupsDisplayableManager",
]
_THREE_D_MANAGERS = [
    "vtkMRMLCameraDisplayableManager",
    "vtkMRMLViewDisplayableManager",
    "vtkMRMLModelDisplayableManager",
    "vtkMRMLOrientationMarkerDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager3D",
    "vtkMRMLMarkupsDisplayableManager",
]


class _View(QtWidgets.QLabel):
    def __init__(self):
        super().__init__()
        self.setFocusPolicy(QtCore.Qt.StrongFocus)
        self._renderer = vtk.vtkRenderer()
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        _View._resize(self, *VIEW_SIZE)
        self._window.AddRenderer(self._renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.EnableRenderOff()
        self._interactor.Enable()

    def _resize(self, width, height):
        self.setFixedSize(width, height)
        self._window.SetSize(width, height)

    def _manage(self, factory, managers, node, observer):
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self._managers = factory.InstantiateDisplayableManagers(self._renderer)
        self._managers.SetMRMLDisplayableNode(node)
        self._observer = observer
        observer.SetDisplayableManagers(self._managers)
        observer.SetInteractor(self._interactor)

    def renderWindow(self):
        return self._window

    def interactor(self):
        return self._interactor

    def interactorStyle(self):
        return self._interactor.GetInteractorStyle()

    def scheduleRender(self):
        """Views are drawn by `forceRender` alone, which keeps the tests quick."""

    def forceRender(self):
        self._window.Render()
        capture = vtk.vtkWindowToImageFilter(
            input=self._window, read_front_buffer=False, should_rerender=False
        )
        capture.Update()
        width, height = self._window.GetSize()
        pixels = vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)
        data = np.flipud(pixels).tobytes()
        image = QtGui.QImage(data, width, height, 3 * width, QtGui.QImage.Format_RGB888)
        self.setPixmap(QtGui.QPixmap.fromImage(image))


class qMRMLSliceView(_View):
    def __init__(self, logic):
        super().__init__()
        self._logic = logic
        mapper = vtk.vtkImageMapper(color_window=255, color_level=127.5)
        self._image = vtk.vtkActor2D(mapper=mapper)
        self._image.GetProperty().SetDisplayLocationToBackground()
        self._renderer.AddViewProp(self._image)
        observer = slicer.vtkMRMLSliceViewInteractorStyle()
        observer.SetSliceLogic(logic)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        self._manage(factory, _SLICE_MANAGERS, logic.GetSliceNode(), observer)

    def _resize(self, width, height):
        super()._resize(width, height)
        self._logic.ResizeSliceNode(width, height)

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def forceRender(self):
        # After a scene is loaded, the managers wait for this before they rebuild their actors.
        self.mrmlSliceNode().Modified()
        self._logic.ResizeSliceNode(
            *self._window.GetSize()
        )  # a loaded view has no depth until it is laid out
        connection = self._logic.GetImageDataConnection()
        self._image.GetMapper().SetInputConnection(connection)
        self._image.SetVisibility(connection is not None)
        super().forceRender()


class qMRMLThreeDView(_View):
    def __init__(self, node):
        super().__init__()
        self._node = node
        self._renderer.SetUseDepthPeeling(True)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        self._manage(factory, _THREE_D_MANAGERS, node, slicer.vtkMRMLThreeDViewInteractorStyle())

    def mrmlViewNode(self):
        return self._node

    def cameraNode(self):
        return slicer.modules.cameras.logic().GetViewActiveCameraNode(self._node)

    def resetCamera(self, rotation=True, translation=True, distance=True):
        self.cameraNode().Reset(rotation, translation, distance, self._renderer)

    def rotateToViewAxis(self, axis):
        self.cameraNode().RotateTo([1, 0, 3, 2, 5, 4][axis])

    def resetFocalPoint(self):
        """Move the camera sideways to the centre of what is shown. Its distance stays."""
        node = self._node
        box, labels = node.GetBoxVisible(), node.GetAxisLabelsVisible()
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        centre = np.reshape(self._renderer.ComputeVisiblePropBounds(), (3, 2)).mean(axis=1)
        camera = self._renderer.GetActiveCamera()
        camera.SetPosition(centre + camera.GetPosition() - camera.GetFocalPoint())
        camera.SetFocalPoint(centre)
        node.SetBoxVisible(box)
        node.SetAxisLabelsVisible(labels)
        node.InvokeEvent(node.ResetFocalPointRequestedEvent)
        self._renderer.ResetCameraClippingRange()


class qMRMLPlotView(_View):
    def __init__(self, node):
        super().__init__()
        self._node = node
        self._chart = vtk.vtkChartXY()
        actor = vtk.vtkContextActor()
        actor.GetScene().AddItem(self._chart)
        actor.GetScene().SetRenderer(self._renderer)
        self._renderer.AddViewProp(actor)
        self._renderer.SetBackground(1, 1, 1)

    def repaint(self):
        self._chart.ClearPlots()
        if chart := self._node.GetPlotChartNode():
            self._chart.SetTitle(chart.GetTitle() or "")
            self._chart.SetShowLegend(chart.GetLegendVisibility())
            self._chart.GetAxis(vtk.vtkAxis.BOTTOM).SetTitle(chart.GetXAxisTitle() or "")
            upright = self._chart.GetAxis(vtk.vtkAxis.LEFT)
            upright.SetTitle(chart.GetYAxisTitle() or "")
            upright.SetBehavior(upright.AUTO if chart.GetYAxisRangeAuto() else upright.FIXED)
            if not chart.GetYAxisRangeAuto():
                upright.SetRange(*chart.GetYAxisRange())
            for series in map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())):
                bars = series.GetPlotType() in (series.PlotTypeBar, series.PlotTypeScatterBar)
                plot = self._chart.AddPlot(vtk.vtkChart.BAR if bars else vtk.vtkChart.LINE)
                table = series.GetTableNode().GetTable()
                plot.SetInputData(table, series.GetXColumnName(), series.GetYColumnName())
                plot.SetLabel(series.GetName())
                plot.SetColorF(*series.GetColor())
                plot.SetWidth(series.GetLineWidth())
        self.forceRender()


class _ViewWidget(QtWidgets.QWidget):
    def __init__(self, node, view):
        super().__init__()
        self._node, self._view = node, view
        bar = self._bar = QtWidgets.QLabel()
        bar.setSizePolicy(QtWidgets.QSizePolicy.Preferred, QtWidgets.QSizePolicy.Fixed)
        self._watch = Watch(self._showLabel)
        self._watch.follow([node], vtk.vtkCommand.ModifiedEvent)
        self._showLabel()
        bar.setStyleSheet(f"background: {QtGui.QColor.fromRgbF(*node.GetLayoutColor()).name()}")
        layout = QtWidgets.QVBoxLayout(self, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(bar)
        layout.addWidget(view)
        layout.addStretch()

    def _showLabel(self):
        self._bar.setText(f" {self._node.GetLayoutLabel() or ''}")


class qMRMLSliceWidget(_ViewWidget):
    sliceViewName = pyqtProperty(str, lambda self: self._node.GetLayoutName())

    def __init__(self, node):
        logic = slicer.vtkMRMLSliceLogic()
        logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        logic.SetMRMLScene(slicer.mrmlScene)
        logic.SetSliceNode(node)
        logic.ResizeSliceNode(*VIEW_SIZE)
        slicer.app.applicationLogic().GetSliceLogics().AddItem(logic)
        super().__init__(node, qMRMLSliceView(logic))

    def sliceView(self):
        return self._view

    def sliceLogic(self):
        return self._view._logic

    def mrmlSliceNode(self):
        return self._node

    def mrmlSliceCompositeNode(self):
        return self.sliceLogic().GetSliceCompositeNode()

    def interactorStyle(self):
        return self._view.interactorStyle()

    def fitSliceToBackground(self):
        self.sliceLogic().FitSliceToBackground()


class qMRMLThreeDWidget(_ViewWidget):
    def __init__(self, node):
        self._logic = logic = slicer.vtkMRMLViewLogic()
        logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        logic.SetMRMLScene(slicer.mrmlScene)
        logic.SetName(node.GetLayoutName())
        slicer.app.applicationLogic().GetViewLogics().AddItem(logic)
        super().__init__(node, qMRMLThreeDView(node))

    def threeDView(self):
        return self._view

    def viewLogic(self):
        return self._logic

    def mrmlViewNode(self):
        return self._node


class qMRMLPlotWidget(_ViewWidget):
    def __init__(self, node):
        super().__init__(node, qMRMLPlotView(node))

    def plotView(self):
        return self._view

    def mrmlPlotViewNode(self):
        return self._node
