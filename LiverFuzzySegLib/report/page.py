"""Pages that need no other file, and in which every value stays text."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from .. import appearance
from ..findings import VESSEL_ROLES, Findings, Role
from ..settings import DESCRIPTIONS, Settings
from ..threads import map_threads
from . import pictures, wording

_LIVER_OPACITY = 0.22
_SURVEY_SLICES = 6


def render(template: str, **values: Any) -> str:
    """Fill a template of `templates/`, with the filters `number`, `amount`, `picture` and `css_text`."""
    return _environment().get_template(template).render(**values)


def report_page(findings: Findings, report: Mapping[str, Any]) -> str:
    """Return `report.html` for some findings and their measurements."""
    from .projection import project, solid_of  # these need numba, and other pages do not

    level_hu = pictures.window_level_hu(findings)
    solid = (*findings.lesions, *findings.with_role(*VESSEL_ROLES))
    legend = {each.role: each for each in (findings.liver, *solid) if each.mask.voxels.any()}

    def key_images(row: Mapping[str, Any]) -> list[str]:
        return [*map(pictures.data_uri, pictures.key_images(findings, findings[row["id"]], level_hu))]

    return render(
        "report.html",
        **report,
        report=report,
        words=wording,
        overview=project([solid_of(findings.liver, _LIVER_OPACITY), *map(solid_of, solid)]),
        legend={
            "Lesions" if role is Role.LESION else each.default_name: pictures.to_rgb(appearance.color(each))
            for role, each in legend.items()
        },
        key_images=map_threads(key_images, report["lesions"]),
        survey=_survey(findings, level_hu),
        window={"level": level_hu, "width": pictures.WINDOW_HU},
        choices=[
            (about.label, report["settings"][name], report["settings"][name] != getattr(Settings, name))
            for name, about in DESCRIPTIONS.items()
        ],
        planning_pictures=_planning_pictures(findings) if report["planning"] else {},
    )


def _survey(findings: Findings, level_hu: float) -> list[tuple[float, str]]:
    """Return evenly spaced slices from the dome down, on which the reader can check the outlines."""
    heights = findings.liver.mask.grid.corners()[:, 2]
    shares = (np.arange(_SURVEY_SLICES) + 0.7) / (_SURVEY_SLICES + 0.4)

    def picture(s_mm: float) -> tuple[float, str]:
        return s_mm, pictures.data_uri(pictures.outlined_slice(findings, s_mm, 400, level_hu))

    return map_threads(picture, (heights.max() - shares * np.ptp(heights)).tolist())


def _planning_pictures(findings: Findings) -> dict[str, str]:
    from .planning import pictures as planning_pictures

    return planning_pictures(findings)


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
        number=wording.number, amount=wording.amount, picture=pictures.data_uri, css_text=_css_text
    )
    return environment
