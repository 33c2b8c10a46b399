"""What a user does with mouse and keyboard, in terms that work in Slicer and in the test host."""

import contextlib
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import qt
import slicer
import vtk
from LiverFuzzySegUI.setup import dependencies

# Long enough for the first compilation of the kernels on a busy machine.
PATIENCE_S = 900
_HEADER_MIDDLE = (40, 10)


def waitUntil(predicate, seconds=PATIENCE_S):
    """Let the application run until `predicate()` is true."""
    deadline = time.monotonic() + seconds
    slicer.app.processEvents()
    while not predicate():
        if time.monotonic() > deadline:
            raise AssertionError(f"Still waiting after {seconds} s")
        time.sleep(0.01)
        slicer.app.processEvents()


def runInNewSlicer(*options, **environment):
    """Start this Slicer again with the module, and return once it has ended."""
    executable = (
        slicer.app.launcherExecutableFilePath or slicer.app.applicationFilePath()
    )  # macOS has no launcher
    command = [executable, "--no-splash", "--testing", *options]
    command += ["--additional-module-paths", dependencies.PINS.parents[1]]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def _requireUsable(widget):
    slicer.app.processEvents()
    if not widget.enabled:
        raise AssertionError(
            f"A user cannot use this {widget.className()}: it is disabled ({widget.toolTip})"
        )
    if slicer.util.mainWindow() is not None and not widget.visible:
        raise AssertionError(f"A user cannot use this {widget.className()}: it is hidden or collapsed")


def _clickAt(widget, x, y):
    _requireUsable(widget)
    left = qt.Qt.LeftButton
    for kind, held in ((qt.QEvent.MouseButtonPress, left), (qt.QEvent.MouseButtonRelease, qt.Qt.NoButton)):
        qt.QApplication.sendEvent(
            widget, qt.QMouseEvent(kind, qt.QPointF(x, y), left, held, qt.Qt.NoModifier)
        )
    slicer.app.processEvents()


def click(button):
    slicer.app.processEvents()
    hasIndicator = button.inherits("QCheckBox") or button.inherits("QRadioButton")
    _clickAt(button, 6 if hasIndicator else button.width // 2, button.height // 2)


def clickRow(table, row, column=0):
    index = table.model().index(row, column)
    table.scrollTo(index)
    centre = table.visualRect(index).center()
    _clickAt(table.viewport(), centre.x(), centre.y())


def clickHeading(table, column):
    header = table.horizontalHeader()
    _clickAt(header.viewport(), header.sectionViewportPosition(column) + header.sectionSize(column) // 2, 8)


def turnWheel(widget):
    _requireUsable(widget)
    middle, notch = qt.QPointF(widget.width / 2, widget.height / 2), qt.QPoint(0, -120)
    how = qt.Qt.NoButton, qt.Qt.NoModifier, qt.Qt.NoScrollPhase, False
    qt.QApplication.sendEvent(widget, qt.QWheelEvent(middle, middle, qt.QPoint(), notch, *how))
    slicer.app.processEvents()


def expand(section):
    if section.collapsed:
        _clickAt(section, *_HEADER_MIDDLE)


def pressKey(widget, keys):
    """Press keys such as "Ctrl+Z" or "Down" with the focus on `widget`."""
    _requireUsable(widget)
    widget.activateWindow()
    widget.setFocus()
    slicer.app.processEvents()
    *held, name = keys.split("+")
    modifiers = sum(int(getattr(qt.Qt, f"{key.replace('Ctrl', 'Control')}Modifier")) for key in held)
    code = int(getattr(qt.Qt, f"Key_{name}")) if name.isalnum() else ord(name)
    text = name.lower() if len(name) == 1 and not held else ""
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(widget, qt.QKeyEvent(kind, code, modifiers, text))
    slicer.app.processEvents()


def typeText(field, text):
    pressKey(field, "End")
    for character in text:
        event = qt.QKeyEvent(qt.QEvent.KeyPress, ord(character.upper()), qt.Qt.NoModifier, character)
        qt.QApplication.sendEvent(field, event)
    slicer.app.processEvents()


def _comboWith(selector, text):
    combos = [selector] if selector.inherits("QComboBox") else slicer.util.findChildren(selector)
    combos = [combo for combo in combos if combo.inherits("QComboBox") and combo.findText(text) >= 0]
    if not combos:
        raise AssertionError(f"The list does not offer {text!r}")
    return combos[0]


def _openAt(combo, text):
    combo.showPopup()
    combo.view().setCurrentIndex(combo.model().index(combo.findText(text), 0, combo.rootModelIndex()))


def hoverOver(selector, text):
    """Open a list, move to the entry `text`, and close the list without choosing."""
    combo = _comboWith(selector, text)
    _openAt(combo, text)
    combo.hidePopup()


def choose(selector, text):
    """Pick the entry `text` of a combo box or a node selector with the arrow keys."""
    combo = _comboWith(selector, text)
    for _ in range(combo.count):
        if combo.currentText != text:
            pressKey(combo, "Down" if combo.currentIndex < combo.findText(text) else "Up")
    if combo.currentText != text:
        raise AssertionError(f"The list stays at {combo.currentText!r}")


def pick(selector, text):
    """Open a list and take the entry `text`, without passing through the others."""
    combo = _comboWith(selector, text)
    _requireUsable(combo)
    _openAt(combo, text)
    pressKey(combo.view(), "Return")


def clickInSlice(ras, view="Red"):
    """Scroll a slice view to the point `ras` and click there."""
    widget = slicer.app.layoutManager().sliceWidget(view)
    node = widget.mrmlSliceNode()
    node.JumpSliceByCentering(*map(float, ras))
    widget.sliceView().forceRender()
    rasToXY = vtk.vtkMatrix4x4()
    vtk.vtkMatrix4x4.Invert(node.GetXYToRAS(), rasToXY)
    position = [round(value) for value in rasToXY.MultiplyPoint([*ras, 1])[:2]]
    slicer.util.clickAndDrag(widget, button="None", start=position, end=position, steps=1)
    interactor = widget.interactorStyle().GetInteractor()
    interactor.LeftButtonPressEvent()
    interactor.LeftButtonReleaseEvent()
    slicer.app.processEvents()


@contextlib.contextmanager
def answering(answer):
    """Answer the dialog that opens inside the block: with a standard button, a path, or None to cancel."""
    answered = []

    def reply():
        dialog = qt.QApplication.activeModalWidget()
        if dialog is None or dialog.inherits("QProgressDialog"):
            return
        timer.stop()
        answered.append(True)
        if answer is None:
            dialog.reject()
        elif dialog.inherits("QFileDialog"):
            name = slicer.util.findChild(dialog, "fileNameEdit")
            name.text = str(answer)
            pressKey(name, "Return")
        else:
            click(dialog.button(answer))

    qt.QApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs, True)
    timer = qt.QTimer()
    timer.connect("timeout()", reply)
    timer.start(20)
    try:
        yield
    finally:
        timer.stop()
        qt.QApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs, False)
    if not answered:
        raise AssertionError("No dialog was shown")


def screenshot(path, widget=None):
    """Save a picture of the main window, or of one widget such as the whole panel."""
    for _ in range(10):  # nested layouts settle one level a pass
        slicer.app.processEvents()
    slicer.util.forceRenderAllViews()
    slicer.app.processEvents()
    if not (widget or slicer.util.mainWindow()).grab().save(str(path)):
        raise OSError(f"Could not write {path}")


class PanelCase(unittest.TestCase):
    """Starts each test with an empty scene, the module open and `folder` to write in."""

    def setUp(self):
        slicer.mrmlScene.Clear(0)
        if slicer.util.mainWindow() is not None:
            slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
            slicer.util.selectModule("LiverFuzzySeg")
        self.widget = slicer.util.getModuleWidget("LiverFuzzySeg")
        self.logic = self.widget.logic
        if not dependencies.is_installed():
            self.logic.installPackages()
        for section in self.widget.panel.sections:
            section.box.collapsed = section not in (self.widget.panel.segment, self.widget.panel.review)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
