"""The published clustering by itself."""

from typing import Any, NamedTuple

import numpy as np

from ..jobs.tasks import tasks
from ..scene import display, geometry
from ..scene.classes_nodes import ClassNodes, addClassNodes
from ..scene.inputs import Mask
from ..scene.scan import Scan
from ..steps import Steps
from .base import LogicBase, operation, watching


class Classes(NamedTuple):
    """The result of `cluster`.

    Attributes
    ----------
    centers
        Ascending.
    history
        The objective at each step.
    seconds
        Of the clustering alone.
    """

    centers: np.ndarray
    history: np.ndarray
    seconds: float
    nodes: ClassNodes


class ClassesLogic(LogicBase):
    """Clusters a volume into tissue classes."""

    @operation
    def cluster(
        self, volumeNode: Any, mask: Any = None, method: str = "afcm", classes: int = 3, **settings: Any
    ) -> Steps:
        """Cluster a volume as the papers do, add the result to the scene, and return its `Classes`.

        Parameters
        ----------
        mask
            What `segment` takes as `liver`. Without it, the whole volume is clustered.
        **settings
            Fields of `Settings`, such as `smoothing_mm` and `spatial`.
        """
        scan = Scan(volumeNode)
        inside = None if mask is None else Mask(mask, scan).sent

        def steps() -> Steps:
            found = yield from self.call(
                tasks.tissue_classes, scan.sent, inside, method=method, classes=classes, **settings
            )
            return found, (yield from geometry.imagesOf([found["labels"], *found.pop("memberships")]))

        found, images = yield from watching([scan], steps())
        with display.pausedViews():
            nodes = addClassNodes(scan, found, images, method)
        return Classes(found["centers"], found["history"], found["seconds"], nodes)
