"""Changes of a lesion's outline, and the classes behind it. Points are RAS, as the views show them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..jobs.tasks import tasks
from ..scene import display, geometry
from ..scene.classes_nodes import ClassNodes, addLesionClassNodes
from ..steps import Steps
from .base import LogicBase, operation, watching


class LesionClasses(NamedTuple):
    """The result of `lesionClasses`.

    Attributes
    ----------
    centers, shares
        Of each class, ascending: its centre in HU, and how much it counts as lesion.
    """

    centers: np.ndarray
    shares: np.ndarray
    nodes: ClassNodes


class LesionLogic(LogicBase):
    """Every edit is one undo step."""

    @operation
    def extendLesion(self, node: Any, number: int, point: ArrayLike) -> Steps:
        """Add what lies at a point to a lesion ("this too"), and return the node."""
        return (yield from self.edit(node, tasks.extend_lesion, number, self.result(node).scan.toScan(point)))

    @operation
    def trimLesion(self, node: Any, number: int, point: ArrayLike) -> Steps:
        """Take the part at a point out of a lesion ("not this"), and return the node."""
        return (yield from self.edit(node, tasks.trim_lesion, number, self.result(node).scan.toScan(point)))

    @operation
    def splitLesion(self, node: Any, number: int, first: ArrayLike, second: ArrayLike) -> Steps:
        """Part a lesion between two points in it, and return the new number of the part at the second."""
        result = self.result(node)
        yield from self.edit(
            node, tasks.split_lesion, number, result.scan.toScan(first), result.scan.toScan(second)
        )
        return max(result.lesions())

    @operation
    def mergeLesions(self, node: Any, numbers: Sequence[int]) -> Steps:
        """Make one lesion of several that touch or nearly do, and return its number: the lowest."""
        yield from self.edit(node, tasks.merge_lesions, list(numbers))
        return min(numbers)

    @operation
    def lesionAt(self, node: Any, point: ArrayLike) -> Steps:
        """Return the number of the lesion that counts and holds a point, or None."""
        return (yield from self.ask(node, tasks.lesion_holding, self.result(node).scan.toScan(point)))

    @operation
    def lesionClasses(self, node: Any, number: int) -> Steps:
        """Add the fuzzy classes of a lesion and its shell to the scene, and return the `LesionClasses`."""
        found, result = (yield from self.ask(node, tasks.classes_of_lesion, number)), self.result(node)
        volumes = [found["lesion"], found["labels"], *found["memberships"]]
        images = yield from watching([result], geometry.imagesOf(volumes))
        with display.pausedViews():
            nodes = addLesionClassNodes(result.scan, found, images, result.lesions()[number].name)
        return LesionClasses(found["centers_hu"], found["lesion_shares"], nodes)
