"""The logic's calls for Couinaud segments and resections. Points are RAS, as the views show them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError
from LiverFuzzySegLib.planning.choices import Cut, stored_landmarks
from LiverFuzzySegLib.result.findings import Point

from ..jobs.tasks import tasks
from ..scene.nodes import isNode
from ..scene.planning_markups import planeOf
from ..steps import Steps
from .base import LogicBase, operation


class PlanningLogic(LogicBase):
    """Each call that changes a result is one undo step, and returns the node."""

    @operation
    def divide(self, node: Any, landmarks: Mapping[str, ArrayLike] | None = None) -> Steps:
        """Divide the liver into Couinaud segments, after moving any landmarks that are named."""
        scan = self.result(node).scan
        moves = {name: scan.toScan(point) for name, point in (landmarks or {}).items()}
        return (yield from self.edit(node, tasks.divide, moves))

    @operation
    def resetSegments(self, node: Any) -> Steps:
        """Find the landmarks again, and discard what was moved or painted in the Couinaud segments."""
        return (yield from self.edit(node, tasks.reset_segments))

    @operation
    def renameVein(self, node: Any, point: ArrayLike, name: str | None) -> Steps:
        """Give the vein at a point a name of `vessels.terms.VEINS`, or with None leave it unnamed."""
        return (yield from self.edit(node, tasks.rename_vein, self.result(node).scan.toScan(point), name))

    @operation
    def planResection(
        self, node: Any, operation: str | None = None, plane: Any = None, **choices: Any
    ) -> Steps:
        """Divide the liver into the remnant and the resected part.

        Parameters
        ----------
        operation, **choices
            As for `planning.choices.Cut`.
        plane
            A plane markup, or a point and a normal. The side to which the normal points is removed.
        """
        if isNode(plane, "vtkMRMLMarkupsPlaneNode"):
            if not plane.GetIsPlaneValid():
                raise InputError(_("Finish placing the plane first."))
            plane = planeOf(plane)
        if plane := Cut(plane=plane).plane:
            plane = _carried(plane, np.linalg.inv(self.result(node).scan.worldMatrix))
        return (yield from self.edit(node, tasks.plan_resection, operation, plane=plane, **choices))

    @operation
    def clearResection(self, node: Any) -> Steps:
        """Remove the cut and its two parts."""
        return (yield from self.edit(node, tasks.clear_resection))

    @operation
    def setBody(self, node: Any, height_cm: float | None, weight_kg: float | None) -> Steps:
        """Record an adult's height and weight for the standardised share, or with two None forget them."""
        return (yield from self.edit(node, tasks.with_body, height_cm, weight_kg))

    @operation
    def confirmResection(self, node: Any, *, outline: bool | None = None, cut: bool | None = None) -> Steps:
        """Record that the liver's outline or the cut was checked, or withdraw that."""
        return (yield from self.edit(node, tasks.confirm_resection, outline=outline, cut=cut))

    @operation
    def updatePlan(self, node: Any) -> Steps:
        """Bring the segments and the two parts in the views up to date after work in Segment Editor."""
        return (yield from self.edit(node, tasks.refresh_plan))

    def landmarks(self, node: Any) -> dict[str, Point]:
        """Return the landmarks of the Couinaud segments by name; none before `divide`."""
        result = self.result(node)
        stored = stored_landmarks(result.plan)
        return {name: result.scan.toWorld(point) for name, point in stored.items()}

    def cuttingPlane(self, node: Any) -> np.ndarray | None:
        """Return the point and the unit normal of the resection's plane, if it has one."""
        result = self.result(node)
        stored = result.plan.get("resection", {}).get("cut", {}).get("plane")
        return None if stored is None else _carried(stored, result.scan.worldMatrix)


def _carried(plane: ArrayLike, matrix: np.ndarray) -> np.ndarray:
    """Return a plane in the frame to which a rigid matrix leads."""
    point, normal = np.asarray(plane, float)
    return np.array(
        [matrix[:3, :3] @ point + matrix[:3, 3], matrix[:3, :3] @ normal / np.linalg.norm(normal)]
    )
