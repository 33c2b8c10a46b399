"""Stand-ins for the icons in Slicer's resources: a character each. Every path here exists in Slicer."""

from PyQt5 import QtCore, QtGui

from .pythonqt.proxies import proxy_class

_PIXELS = 32
_CHARACTERS = {
    ":/Icons/Add.png": "\N{HEAVY GREEK CROSS}",
    ":/Icons/Edit.png": "\N{LOWER RIGHT PENCIL}",
    ":/Icons/MarkupsFiducialMouseModePlaceAdd.png": "\N{BLACK CIRCLE}",
    ":/Icons/MarkupsLineMouseModePlaceAdd.png": "\N{LEFT RIGHT ARROW}",
    ":/Icons/Small/SlicerEditCopy.png": "\N{UPPER RIGHT DROP-SHADOWED WHITE SQUARE}",
    ":/Icons/Small/SlicerInvisible.png": "\N{FISHEYE}",
    ":/Icons/Small/SlicerRedo.png": "\N{CLOCKWISE TOP SEMICIRCLE ARROW}",
    ":/Icons/Small/SlicerSave.png": "\N{DOWNWARDS ARROW TO BAR}",
    ":/Icons/Small/SlicerUndo.png": "\N{ANTICLOCKWISE TOP SEMICIRCLE ARROW}",
}


def _drawn(character):
    pixmap, font = QtGui.QPixmap(_PIXELS, _PIXELS), QtGui.QFont("DejaVu Sans", weight=QtGui.QFont.Bold)
    pixmap.fill(QtCore.Qt.transparent)
    font.setPixelSize(_PIXELS)
    with QtGui.QPainter(pixmap) as painter:
        painter.setFont(font)
        painter.setPen(QtGui.QColor("#308cc6"))
        painter.drawText(pixmap.rect(), QtCore.Qt.AlignCenter, character)
    return pixmap


class QIcon(proxy_class(QtGui.QIcon)):
    _class = QtGui.QIcon

    def __init__(self, *arguments):
        is_resource = arguments and isinstance(arguments[0], str) and arguments[0].startswith(":")
        super().__init__(*([_drawn(_CHARACTERS[arguments[0]])] if is_resource else arguments))
