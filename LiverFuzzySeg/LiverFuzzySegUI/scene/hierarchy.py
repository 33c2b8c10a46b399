"""Where nodes stand in the tree of the Data module."""

from collections.abc import Iterator
from contextlib import contextmanager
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


def addTransient(className: str, name: str, *, listed: bool = True) -> Any:
    """Add a node that is not saved with the scene, nor put in the tree, whose entry would be saved.

    Parameters
    ----------
    listed
        Offer it in the modules' lists of nodes.
    """
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetHideFromEditors(not listed)
    node.SetAttribute(
        slicer.vtkMRMLSubjectHierarchyConstants.GetSubjectHierarchyExcludeFromTreeAttributeName(), "1"
    )
    with _keepingActiveMarkup():
        slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        if node.GetDisplayNode() is not None:
            node.GetDisplayNode().SetSaveWithScene(False)
    return node


def removeTransient(*nodes: Any) -> None:
    """Take nodes out of the scene, unless they have gone already or the scene is taking them with it."""
    for node in nodes:
        if node.GetScene() is not None and not slicer.mrmlScene.IsClosing():
            slicer.mrmlScene.RemoveNode(node)


@contextmanager
def _keepingActiveMarkup() -> Iterator[None]:
    """Slicer sends the next click to any markup that is added, although the user may be placing another."""
    selection = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSelectionNode")
    active = selection and (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID())
    yield
    if active:
        selection.SetReferenceActivePlaceNodeClassName(active[0])
        selection.SetActivePlaceNodeID(active[1])


def _tree() -> Any:
    return slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
