"""Where nodes stand in the tree of the Data module."""

from typing import Any

import slicer


def studyOf(node: Any) -> int:
    """Return the item of the study that holds a node, or 0."""
    tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
    item = tree.GetItemByDataNode(node) if tree and node else 0
    level = slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMLevelStudy()
    return item and tree.GetItemAncestorAtLevel(item, level)
