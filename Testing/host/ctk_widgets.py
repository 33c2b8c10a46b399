"""Stand-ins for CTK's widgets. Every public name here exists in Slicer."""

from PyQt5 import QtCore, QtWidgets
from PyQt5.QtCore import Qt, pyqtProperty, pyqtSignal

from .pythonqt.properties import delegated, stored

_HEADER_PX = 24


class _Folder(QtCore.QObject):
    """Keeps a widget's children hidden while it is collapsed, and remembers which want to be seen."""

    def __init__(self, owner):
        super().__init__(owner)
        self._wanted = {}
        self._collapsed = self._forcing = False
        owner.installEventFilter(self)

    def fold(self, collapsed):
        self._collapsed = collapsed
        for child in self.parent().findChildren(QtWidgets.QWidget, options=Qt.FindDirectChildrenOnly):
            if collapsed:
                self._conceal(child)
            elif self._wanted.pop(child, False):
                child.show()

    def _conceal(self, child):
        self._wanted[child] = not (child.isHidden() and child.testAttribute(Qt.WA_WState_ExplicitShowHide))
        child.installEventFilter(self)
        self._forcing = True
        child.hide()
        # Without this, Qt would not announce the next hide().
        child.setAttribute(Qt.WA_WState_ExplicitShowHide, False)
        self._forcing = False

    def eventFilter(self, watched, event):
        if getattr(self, "_collapsed", False) and not self._forcing:
            if watched is self.parent():
                arrives = event.type() == QtCore.QEvent.ChildPolished and event.child().isWidgetType()
                if arrives and event.child() not in self._wanted:
                    self._conceal(event.child())
            elif event.type() == QtCore.QEvent.ShowToParent:
                self._conceal(watched)
            elif event.type() == QtCore.QEvent.HideToParent:
                self._wanted[watched] = False
        return False


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    contentsCollapsed = pyqtSignal(bool)
    collapsed = pyqtProperty(
        bool, lambda self: not self.isChecked(), lambda self, on: self.setChecked(not on)
    )
    collapsedHeight = stored(int, 10)
    flat = stored(bool, False)

    def __init__(self, parent=None):
        super().__init__(parent, checkable=True, checked=True)
        self._folder = _Folder(self)
        self.setContentsMargins(0, _HEADER_PX, 0, 0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Minimum, QtWidgets.QSizePolicy.Preferred)
        self.toggled.connect(self._onToggled)

    def _onToggled(self, expanded):
        self._folder.fold(not expanded)
        self.setMaximumHeight(QtWidgets.QWIDGETSIZE_MAX if expanded else _HEADER_PX + self.collapsedHeight)
        self.contentsCollapsed.emit(not expanded)

    def hitButton(self, position):
        return position.y() < _HEADER_PX

    def paintEvent(self, _event):
        painter = QtWidgets.QStylePainter(self)
        option = QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), _HEADER_PX)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, option)
        painter.drawText(
            option.rect.adjusted(24, 0, 0, 0), Qt.AlignVCenter | Qt.TextShowMnemonic, self.text()
        )
        option.rect = QtCore.QRect(6, 6, 12, 12)
        style = QtWidgets.QStyle
        arrow = style.PE_IndicatorArrowRight if self.collapsed else style.PE_IndicatorArrowDown
        painter.drawPrimitive(arrow, option)


def row_of(owner, *children):
    layout = QtWidgets.QHBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = pyqtSignal(float)
    decimals = delegated(int, "_spin", "decimals")
    singleStep = delegated(float, "_spin", "singleStep")
    minimum = delegated(float, "_spin", "minimum")
    maximum = delegated(float, "_spin", "maximum")
    value = delegated(float, "_spin", "value")
    prefix = delegated(str, "_spin", "prefix")
    suffix = delegated(str, "_spin", "suffix")
    tracking = delegated(bool, "_slider", "tracking")
    pageStep = stored(float, 10.0)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._slider = QtWidgets.QSlider(Qt.Horizontal, maximum=1000)
        self._spin = QtWidgets.QDoubleSpinBox()
        row_of(self, self._slider, self._spin)
        self._slider.valueChanged.connect(self._onSlid)
        self._spin.valueChanged.connect(self._onValue)

    def _onSlid(self, position):
        steps = round(position / 1000 * (self.maximum - self.minimum) / self.singleStep)
        self.value = self.minimum + steps * self.singleStep

    def _onValue(self, value):
        with QtCore.QSignalBlocker(self._slider):
            self._slider.setValue(round(1000 * (value - self.minimum) / (self.maximum - self.minimum or 1)))
        self.valueChanged.emit(value)

    def setValue(self, value):
        self._spin.setValue(value)

    def setDecimals(self, decimals):
        self._spin.setDecimals(decimals)


class ctkPathLineEdit(QtWidgets.QWidget):
    Dirs, Files, Drives, Readable, Writable = 1, 2, 4, 16, 32
    currentPathChanged = pyqtSignal(str)
    currentPath = delegated(str, "_edit", "text")
    filters = stored(int, Dirs | Files | Drives | Readable)
    nameFilters = stored("QStringList", [])
    settingKey = stored(str, "")
    showHistoryButton = stored(bool, True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit = QtWidgets.QLineEdit()
        row_of(self, self._edit, QtWidgets.QToolButton(text="..."))
        self._edit.textChanged.connect(self.currentPathChanged)

    def setCurrentPath(self, path):
        self._edit.setText(path)
