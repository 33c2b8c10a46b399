"""The upkeep of the Data module's tree, which in Slicer is done on the Qt side."""

import slicer
import vtk


def maintain(scene):
    scene.AddObserver(scene.NodeAddedEvent, _list_in_the_tree)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _drop_from_the_tree)
    for event in (scene.EndCloseEvent, scene.EndImportEvent):
        scene.AddObserver(event, _merge_trees, 100)


def _merge_trees(scene, _event):
    slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _list_in_the_tree(scene, _event, node):
    """As the Data module does, give each new data node an item, whether or not the node is ever saved."""
    excluded = slicer.vtkMRMLSubjectHierarchyConstants.GetSubjectHierarchyExcludeFromTreeAttributeName()
    if node.IsA("vtkMRMLSubjectHierarchyNode"):
        _merge_trees(scene, _event)
    is_listed = (
        node.IsA("vtkMRMLStorableNode") and not node.GetHideFromEditors() and not node.GetAttribute(excluded)
    )
    if is_listed and not scene.IsBatchProcessing():
        tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
        tree.CreateItem(tree.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _drop_from_the_tree(scene, _event, node):
    tree = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(scene)
    if item := tree and tree.GetItemByDataNode(node):
        tree.RemoveItem(item, False, False)
