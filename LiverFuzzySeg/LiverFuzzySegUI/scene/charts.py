"""Line charts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from .hierarchy import addTransient, removeTransient

Colour = tuple[float, float, float]
_LESION_COLOUR, _LIVER_COLOUR = (0.85, 0.12, 0.12), (0.1, 0.55, 0.25)
_MARGIN_HU, _LEGEND_SHARE = 5, 0.15  # the legend lies at the top right, where the curves end


def addChart(
    add: Callable[[str, str], Any],
    name: str,
    values: np.ndarray,
    columns: list[str],
    colours: Sequence[Colour],
) -> Any:
    """Add a chart with a line for each column but the first, which is the horizontal axis.

    Parameters
    ----------
    add
        Adds each of its nodes to the scene, given a class and a name.
    """
    table = add("vtkMRMLTableNode", slicer.mrmlScene.GenerateUniqueName(_("{name} table").format(name=name)))
    slicer.util.updateTableFromArray(table, values, columns)
    chart = add("vtkMRMLPlotChartNode", name)
    chart.SetTitle(name)
    chart.SetXAxisTitle(columns[0])
    chart.SetLegendVisibility(len(colours) > 1)
    for column, colour in zip(columns[1:], colours, strict=True):
        series = add("vtkMRMLPlotSeriesNode", column)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetXColumnName(columns[0])
        series.SetYColumnName(column)
        series.SetColor(*colour)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart


class EnhancementChart:
    """The HU of one lesion and of the liver beside it, phase by phase. It is not saved with the scene."""

    def __init__(self) -> None:
        self.node: Any = None
        self._parts: list[Any] = []
        self._drawn: object = None

    def draw(self, name: str, curve: Sequence[tuple[str, float, float]]) -> None:
        """Plot the name of each phase with the lesion's and the liver's HU, or nothing."""
        if (name, curve) == self._drawn and all(each.GetScene() for each in self._parts):
            return
        removeTransient(*self._parts)
        self.node, self._parts, self._drawn = None, [], (name, curve)
        if curve:
            # Slicer's charts cannot put words on an axis.
            axis = ",  ".join(f"{place} = {phase}" for place, (phase, *_hu) in enumerate(curve, 1))
            values = np.array([(place, *hu) for place, (_phase, *hu) in enumerate(curve, 1)], float)
            columns = [axis, _("Lesion"), _("Liver beside it")]
            self.node = addChart(self._add, name, values, columns, (_LESION_COLOUR, _LIVER_COLOUR))
            self.node.SetYAxisTitle(_("HU"))
            low, high = values[:, 1:].min() - _MARGIN_HU, values[:, 1:].max() + _MARGIN_HU
            self.node.SetYAxisRangeAuto(False)
            self.node.SetYAxisRange(low, high + _LEGEND_SHARE * (high - low))
            for series in (each for each in self._parts if each.IsA("vtkMRMLPlotSeriesNode")):
                series.SetMarkerStyle(series.MarkerStyleCircle)

    def _add(self, className: str, name: str) -> Any:
        self._parts.append(addTransient(className, name, listed=False))
        return self._parts[-1]
