"""What all nodes share that a job reads."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence, Set
from typing import Any, Generic, TypeVar, cast

import slicer

from LiverFuzzySegLib.worker import messages

from ..steps import Steps

_T = TypeVar("_T", covariant=True)


class Input(ABC, Generic[_T]):
    """Something in the scene that a job reads, and that arrives in the worker as a `_T`."""

    @property
    def sent(self) -> _T:
        """This input as the argument of a task, with the type that it has there."""
        return cast(_T, self)

    @abstractmethod
    def stamp(self) -> Hashable:
        """Return a value that changes whenever the content does, and is None once it is deleted."""

    @abstractmethod
    def argument(self, held: Set[messages.Key]) -> Steps:
        """Return the message for the worker, without the voxels that it holds."""


def referenced(node: Any, role: str) -> list[Any]:
    """Return the nodes of the scene to which a node refers in a role."""
    nodes = (node.GetNthNodeReference(role, index) for index in range(node.GetNumberOfNodeReferences(role)))
    return [each for each in nodes if each is not None]


def setReferenced(node: Any, role: str, others: Sequence[Any]) -> None:
    """Make a node refer to just these nodes in a role."""
    with slicer.util.NodeModify(node):
        node.RemoveNodeReferenceIDs(role)
        for other in others:
            node.AddNodeReferenceID(role, other.GetID())


def isNode(node: Any, className: str) -> bool:
    """Tell whether this is a node of the scene, of that class."""
    return isinstance(node, slicer.vtkMRMLNode) and bool(node.IsA(className)) and node.GetScene() is not None
