"""What is wrong with the panel's layout, at the widths and in the themes that it must suit."""

import itertools

import qt
import slicer
from LiverFuzzySegTesting import expand

WIDTHS_PX = (420, 500, 600)
# The roles in which Slicer's dark theme differs most from its light one.
_DARK = {
    "Window": "#323232",
    "WindowText": "#ffffff",
    "Base": "#1e1e1e",
    "AlternateBase": "#323232",
    "Text": "#ffffff",
    "Button": "#323232",
    "ButtonText": "#ffffff",
}
_CELL_MARGINS_PX = 6
_LEAST_CONTRAST = 100  # of 255, between a label's letters and what they stand on


def darkPalette():
    palette = qt.QPalette(qt.QApplication.palette())
    for role, colour in _DARK.items():
        palette.setColor(getattr(qt.QPalette, role), qt.QColor(colour))
    return palette


def layoutFaults(widget):
    """Open every section of the module's widget, and return what overlaps, is clipped or cannot be read."""
    page, faults = widget.parent, []
    closed = [each.box for each in widget.panel.sections if each.box.visible and each.box.collapsed]
    holder = slicer.util.findChild(slicer.util.mainWindow(), "ModulePanel")
    widths = holder.minimumWidth, holder.maximumWidth
    light = qt.QPalette(qt.QApplication.palette())
    try:
        for box in closed:
            expand(box)
        for theme, palette in (("light", light), ("dark", darkPalette())):
            qt.QApplication.setPalette(palette)
            for width in WIDTHS_PX:
                holder.setFixedWidth(width)
                for _ in range(10):  # nested layouts settle one level a pass
                    slicer.app.processEvents()
                if page.width > page.parentWidget().width:
                    faults.append(f"{theme}, {width} px: the panel needs {page.width} px")
                faults += [f"{theme}, {width} px: {each}" for each in _misplaced(page)]
            faults += [f"{theme}: {each}" for each in _unreadable(page)]
    finally:
        qt.QApplication.setPalette(light)
        holder.minimumWidth, holder.maximumWidth = widths
        for box in closed:
            box.collapsed = True
    return faults


def _parts(widget):
    children = (each for each in widget.children() if each.isWidgetType())
    return [each for each in children if each.visible and not each.isWindow()]


def _named(widget):
    hasText = widget.inherits("QLabel") or widget.inherits("QAbstractButton")
    return f"{widget.className()} {widget.text[:30]!r}" if hasText else widget.className()


def _misplaced(widget):
    if widget.inherits("QTableView"):
        needed = sum(
            max(
                widget.horizontalHeader().sectionSizeHint(column),
                _widestCell(widget, column) + _CELL_MARGINS_PX,
            )
            for column in range(widget.columnCount)
            if not widget.isColumnHidden(column)
        )
        if max(needed, widget.horizontalHeader().length()) > widget.viewport().width:
            yield f"the columns of a table need {needed} px of {widget.viewport().width}"
    if widget.layout() is None or widget.inherits("QAbstractScrollArea"):
        return
    for first, second in itertools.combinations(_parts(widget), 2):
        if first.geometry.intersects(second.geometry):
            yield f"{_named(first)} overlaps {_named(second)}"
    for part in _parts(widget):
        wraps = part.inherits("QLabel") and part.wordWrap
        if not widget.rect.contains(part.geometry):
            yield f"{_named(part)} sticks out"
        if wraps and part.height < part.heightForWidth(part.width):
            yield f"{_named(part)} loses lines"
        hasCaption = part.inherits("QAbstractButton") or (part.inherits("QLabel") and not wraps)
        if hasCaption and part.layout() is None and part.width < part.minimumSizeHint.width():
            yield f"{_named(part)} is too narrow"
        yield from _misplaced(part)


def _widestCell(table, column):
    """A list may have any length, and is whole in its tool tip."""
    texts = (table.item(row, column).text() for row in range(table.rowCount))
    widths = (table.fontMetrics().horizontalAdvance(each) for each in texts if ", " not in each)
    return max(widths, default=0)


def _unreadable(page):
    picture = page.grab().toImage()
    for label in slicer.util.findChildren(page, className="QLabel"):
        if label.visible and label.enabled and label.text:
            corner = label.mapTo(page, qt.QPoint(label.width - 2, 1))
            letters = label.palette.color(qt.QPalette.WindowText).lightness()
            if abs(letters - picture.pixelColor(corner).lightness()) < _LEAST_CONTRAST:
                yield f"{_named(label)} hardly stands out"
