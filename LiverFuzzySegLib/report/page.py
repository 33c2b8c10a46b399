"""Pages that need no other file, and in which every value stays text."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from ..core.threads import map_threads
from ..followup.wording import status_of
from ..measurements.axes import MEASURABLE_MM
from ..measurements.lesion import slice_at
from ..result import appearance
from ..result.findings import VESSEL_ROLES, Findings, Role, Segment, State
from ..result.listing import listed
from ..result.markers import is_marker
from ..summary import phrases
from . import course, pictures, wording
from .key_images import KeyImages

_LIVER_OPACITY = 0.22
_PART_OPACITY = 0.45
_SURROUNDINGS_MM = 20.0  # veins that run on further would only make the liver small
_SURVEY_SLICES = 6


def render(template: str, **values: Any) -> str:
    """Fill a template of `templates/`, with `phrases` as `say`, and the filters of `_environment`."""
    return _environment().get_template(template).render(**values)


def report_page(findings: Findings, report: Mapping[str, Any]) -> str:
    """Return `report.html` for some findings and their measurements."""
    from .surgeon import cut_slices  # it needs numba, and other pages do not

    level_hu = pictures.window_level_hu(findings)
    drawing = KeyImages(findings, level_hu)

    def key_images(row: Mapping[str, Any]) -> list[str]:
        return [*map(pictures.data_uri, drawing.of(findings[row["id"]]))]

    scene = functools.partial(_scene, findings, report["lesions"])
    contents = (*findings.lesions, *findings.with_role(*VESSEL_ROLES))
    segments, parts = findings.with_role(Role.COUINAUD), findings.with_role(Role.REMNANT, Role.RESECTED)
    return render(
        "report.html",
        **report,
        report=report,
        words=wording,
        course=course,
        status_of=status_of,
        measurable_mm=MEASURABLE_MM,
        overview=scene([findings.liver], contents, _LIVER_OPACITY, ("front", "below")),
        segments=segments and scene(segments, (), 1, ("front", "back", "below")),
        parts=parts and scene(parts, contents, _PART_OPACITY, ("front", "below")),
        cut=cut_slices(findings, level_hu) if findings.with_role(Role.RESECTED) else None,
        key_images=map_threads(key_images, report["lesions"]),
        survey=_survey(findings, level_hu),
        window={"level": level_hu, "width": pictures.WINDOW_HU},
    )


def _scene(
    findings: Findings,
    rows: Sequence[Mapping[str, Any]],
    shells: Sequence[Segment],
    contents: Sequence[Segment],
    opacity: float,
    views: Sequence[str],
) -> dict[str, Any]:
    """Return the 3D views of some segments around others, and their legend. `rows` are the lesions'."""
    from .projection import project, solid_of  # these need numba, and other pages do not

    near = findings.ct.canonical().grid.around(findings.liver.mask.grid, _SURROUNDINGS_MM)
    solids = [solid_of(each, near, opacity) for each in shells] + [solid_of(each, near) for each in contents]
    numbered = set(map(str, appearance.numbered_in_3d(rows)))
    unnumbered = {str(row["number"]) for row in rows} - numbered
    solids = [replace(each, label="") if each.label in unnumbered else each for each in solids]
    return {
        "crowded": bool(unnumbered),
        "views": dict(zip(views, map(pictures.data_uri, project(solids, views)), strict=True)),
        "numbered": any(each.role is Role.LESION for each in contents),
        "legend": {
            _legend_name(each): pictures.to_rgb(appearance.color(each))
            for each in (*shells, *contents)
            if each.mask.voxels.any() and each.role is not Role.COUINAUD  # those are labelled
        },
    }


def _legend_name(segment: Segment) -> str:
    if segment.role is not Role.LESION:
        return "Other vessels" if segment.role is Role.VESSELS else segment.default_name
    if segment.state is State.UNREVIEWED:
        return "Unreviewed lesions"
    return "Markers" if is_marker(segment) else "Lesions"


def _survey(findings: Findings, level_hu: float) -> list[tuple[str, str]]:
    """Return evenly spaced slices from the dome down, on which the reader can check the outlines."""
    liver = findings.liver.mask.grid
    shares = (np.arange(_SURVEY_SLICES, 0, -1) - 0.3) / (_SURVEY_SLICES + 0.4)

    def picture(share: float) -> tuple[str, str]:
        point = liver.to_ras(np.rint((np.array(liver.shape) - 1) * (share, 0.5, 0.5)))
        image = pictures.outlined_slice(findings, point[2], 400, level_hu)
        return phrases.slice_name(slice_at(findings.ct, point)), pictures.data_uri(image)

    return map_threads(picture, shares)


def _typeset(text: str) -> str:
    """Keep each figure on the line of its unit, and two axes together."""
    text = re.sub(r"(?<=\d) x (?=\d)", "\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}", text)
    return re.sub(r"(?<=\d) (?=(mm|ml|HU)\b)", "\N{NO-BREAK SPACE}", text)


def _css_text(text: str) -> Markup:
    """Return a CSS string in which every character is an escape, so that none can end it."""
    return Markup('"{}"').format("".join(f"\\{ord(character):06x}" for character in text))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=phrases.number,
        amount=phrases.amount,
        listed=listed,
        picture=pictures.data_uri,
        typeset=_typeset,
        css_text=_css_text,
    )
    environment.globals.update(say=phrases)
    return environment
