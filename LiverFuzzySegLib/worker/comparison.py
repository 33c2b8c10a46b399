"""Comparisons in the form in which Slicer asks for them."""

from ..core.volume import Volume
from ..evaluation.scores import Figures, evaluate
from ..evaluation.structures import of_image
from ..result.codec import Record
from ..result.findings import Findings


def figures(
    findings: Findings, reference: Volume | list[Record], name: str, structure: str | None
) -> dict[str, Figures]:
    """Run `evaluate`. The name of a plain mask's node says what it shows, as the name of a file does."""
    if isinstance(reference, Volume) and structure is None:
        return evaluate(findings, of_image(reference, name))
    return evaluate(findings, reference, structure=structure)
