"""The lesions as a Slicer table, with the columns of `lesions.csv`."""

from typing import Any

import slicer
import vtk

from .hierarchy import addTransient


def newTable(name: str, *, saved: bool = False) -> Any:
    """Add a table node. Unless it records a run it is not `saved`, since nothing could keep it current."""
    add = slicer.mrmlScene.AddNewNodeByClass if saved else addTransient
    node = add("vtkMRMLTableNode", slicer.mrmlScene.GenerateUniqueName(name))
    node.SetLocked(True)
    node.SetUseColumnTitleAsColumnHeader(True)
    return node


def fillTable(node: Any, columns: dict[str, str], rows: list[dict[str, Any]]) -> None:
    """Replace the content. `columns` gives the heading for each key of a row."""
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for key, heading in columns.items():
            values = [row.get(key) for row in rows]
            numeric = all(type(value) in (int, float) for value in values)
            column = vtk.vtkDoubleArray() if numeric else vtk.vtkStringArray()
            column.SetName(key)
            for value in values:
                column.InsertNextValue(value if numeric else "" if value is None else str(value))
            node.AddColumn(column)
            node.SetColumnTitle(key, heading)
