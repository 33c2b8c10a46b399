"""A later scan of a reviewed liver. Points are RAS millimetres, as the views show them."""

from typing import Any

from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from LiverFuzzySegLib.errors import InputError

from ..jobs.tasks import tasks
from ..scene.identity import Date, setDate
from ..scene.inputs import Prior
from ..scene.prior import setPrior
from ..scene.result import scanNodeOf
from ..steps import Steps
from .base import operation
from .segment import SegmentLogic


class FollowUpLogic(SegmentLogic):
    """Every edit is one undo step."""

    @operation
    def followUp(
        self,
        node: Any,
        laterVolumeNode: Any,
        liver: Any = None,
        output: Any = None,
        method: str = "afcm",
        *,
        date: Date = None,
        priorDate: Date = None,
        samePatient: bool = False,
        **options: Any,
    ) -> Steps:
        """Segment a later CT, with each lesion of `node` under its number, and return the new result.

        Parameters
        ----------
        liver, output, method, **options
            As for `segment`.
        date, priorDate
            As YYYY-MM-DD; by default those given before, or else those of DICOM.
        samePatient
            Go on although the identifiers differ, or the livers do not match.
        """
        yield from self.keepCalipers(node)
        prior = self.result(node)
        if prior.volumeNode is laterVolumeNode:
            raise InputError(_("The prior is a result of this very CT. Choose the later one."))
        following = {
            "prior": Prior(prior),
            "date": date,
            "prior_date": priorDate,
            "same_patient": samePatient,
        }
        later = yield from self._segment(laterVolumeNode, liver, output, following, method=method, **options)
        setPrior(later, node)
        setDate(prior.volumeNode, priorDate)
        setDate(scanNodeOf(later), date)
        return later

    @operation
    def link(self, node: Any, number: int, priorNumber: int | None) -> Steps:
        """Say which lesion of the prior this is, or with None that it was there but not listed."""
        return (yield from self.edit(node, tasks.link, number, priorNumber))

    @operation
    def unlink(self, node: Any, number: int) -> Steps:
        """Say that a lesion is new. What it was taken for is then not seen."""
        return (yield from self.edit(node, tasks.unlink, number))

    @operation
    def placeMarker(self, node: Any, point: ArrayLike | None = None, number: int | None = None) -> Steps:
        """Mark a place without a size, or make that of the lesion `number`, and return its number."""
        result = self.result(node)
        at = None if point is None else result.scan.toScan(point)
        yield from self.edit(node, tasks.place_marker, at, number=number)
        return number or max(result.lesions())
