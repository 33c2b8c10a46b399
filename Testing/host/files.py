"""What stands behind `slicer.util.loadVolume`, `saveScene` and their kin."""

from pathlib import Path

import slicer
from PyQt5 import QtCore


def _load_volume(path, properties):
    name = properties.get("name", Path(path).name.partition(".")[0])
    node = slicer.modules.volumes.logic().AddArchetypeVolume(path, name, int(properties.get("labelmap", 0)))
    if node and properties.get("show", True) and not properties.get("labelmap"):
        slicer.app.applicationLogic().GetSelectionNode().SetActiveVolumeID(node.GetID())
        slicer.app.applicationLogic().PropagateVolumeSelection()
    return node


class qSlicerCoreIOManager(QtCore.QObject):
    def loadNodes(self, fileType, properties, loaded, _messages=None):
        path = properties["fileName"]
        if fileType == "SceneFile":
            return bool(slicer.mrmlScene.ReadFromMRB(path, properties.get("clear", False)))
        if fileType == "VolumeFile":
            node = _load_volume(path, properties)
        elif fileType == "SegmentationFile":
            node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(path)
        else:
            raise NotImplementedError(f"The test host does not read a {fileType}")
        if node:
            loaded.AddItem(node)
        return node is not None

    def fileWriterFileType(self, node):
        return f"{node.GetNodeTagName()}File"

    def saveNodes(self, fileType, properties, _messages=None):
        path = str(properties["fileName"])
        if fileType == "SceneFile":
            return bool(slicer.mrmlScene.WriteToMRB(path))
        node = slicer.mrmlScene.GetNodeByID(properties["nodeID"])
        node.AddDefaultStorageNode(path)
        node.GetStorageNode().SetFileName(path)
        return bool(node.GetStorageNode().WriteData(node))
