"""Where nodes stand in the tree of the Data module."""

from typing import Any

import slicer


def studyOf(node: Any) -> int:
    """Return the item of the study that holds a node, or 0."""
    tree = _tree()
    item = tree.GetItemByDataNode(node) if tree and node else 0
    level = slicer.vtkMRMLSubjectHierarchyConstants.GetDICOMLevelStudy()
    return item and tree.GetItemAncestorAtLevel(item, level)


def putBeside(node: Any, volumeNode: Any) -> None:
    """Put a node under the study, or into the folder, that holds a CT."""
    tree = _tree()
    if item := tree and tree.GetItemByDataNode(volumeNode):
        tree.CreateItem(tree.GetItemParent(item), node)  # which moves the item, if the node has one


def addTransient(className: str, name: str) -> Any:
    """Add a node that is not saved with the scene, nor listed in the tree, whose entry would be saved."""
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetAttribute(
        slicer.vtkMRMLSubjectHierarchyConstants.GetSubjectHierarchyExcludeFromTreeAttributeName(), "1"
    )
    slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(False)
    return node


def _tree() -> Any:
    return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
