"""The stages of the main job, in order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from . import published, review
from .anatomy.parenchyma import Parenchyma, model_parenchyma
from .anatomy.scan import prepare_ct
from .anatomy.survey import Anatomy
from .clustering.images import cluster
from .core.progress import Progress, silent, within
from .core.source import Notice
from .core.threads import together
from .core.volume import Volume
from .errors import InputError
from .lesions.clicks import NothingStandsOut, outline_at
from .lesions.detection import detect_lesions
from .liver.checks import check_outline
from .liver.correction import correct_liver
from .liver.doubts import masses_of, with_suggestions
from .liver.given import whole_organ
from .phases.earlier import earlier_veins, with_earlier_lesions
from .phases.enhancement import with_enhancement
from .phases.names import VENOUS, Stated
from .phases.notices import NO_VEINS, absence_notices
from .phases.outline import find_liver_in_study
from .phases.scans import absent_phases
from .phases.study import beside_venous, prepare_phases, venous_scan, with_phases
from .planning.couinaud import divide
from .planning.summary import refresh
from .result.findings import Findings, Point, Role, Segment
from .settings import Settings
from .vessels.extraction import extract_vessels
from .vessels.names import name_veins

_KEPT_LIVER = Notice(
    "rerun-liver-kept",
    "The liver outline that you worked on was kept. To start again from the given one, make a new result.",
)


def segment(
    ct: Volume,
    liver: Volume | None = None,
    method: str = "afcm",
    progress: Progress | None = None,
    *,
    phases: Sequence[Volume] = (),
    phase: Stated = None,
    lesion_at: Iterable[ArrayLike] = (),
    liver_at: Iterable[ArrayLike] = (),
    not_liver_at: Iterable[ArrayLike] = (),
    previous: Findings | None = None,
    **settings: Any,
) -> Findings:
    """Segment the liver, its lesions and its vessels.

    Parameters
    ----------
    liver
        A mask on any grid. Without one, the liver is found.
    progress
        Called with each stage's name and the share that is done. It may raise `Cancelled`.
    phases
        The other contrast phases of the CT's study. The result lies on the CT, whatever its phase.
    phase
        Overrules the phase that is read from the images: a name for the CT, or a list with the CT's
        first and then those of `phases`. None or ``auto`` in it leaves a scan to be read.
    lesion_at, liver_at, not_liver_at
        RAS points in lesions to outline, in liver that was missed, and in what was taken for liver.
    previous
        An earlier result on this CT. What the user decided or edited in it is kept.
    **settings
        Fields of `Settings`.
    """
    chosen, progress = Settings.of(method=method, **settings), progress or silent
    lesion_points, inside, outside = (_points(ct, each) for each in (lesion_at, liver_at, not_liver_at))
    ct = prepare_ct(ct)
    scans = prepare_phases(ct, phases, phase)
    if previous is not None:
        review.require_same_scan(previous, ct)
    progress("Finding the liver", 0)
    notices, masses = ct.source.notices, None
    if previous is not None and previous.liver.decided:
        organ = previous.liver
        notices += () if liver is None else (_KEPT_LIVER,)
    elif liver is None:
        found = find_liver_in_study(ct, scans, phase, within(progress, 0, 0.4))
        organ, masses, notices = Segment(Role.LIVER, found.mask), found.masses, (*notices, *found.notices)
    else:
        organ = Segment(Role.LIVER, whole_organ(ct, liver))
    inputs = (*(previous.inputs if previous else ()), *(liver.source.files if liver else ()))
    findings = Findings(ct, (organ,), chosen, notices, inputs=inputs)
    if previous is not None:
        findings = replace(findings, phases=previous.phases, study=previous.study)
    for point in inside:
        findings = correct_liver(findings, point, include=True)
    for point in outside:
        findings = correct_liver(findings, point, include=False)
    if scans:
        progress("Aligning the phases", 0.4)
    return _within_liver(
        *_surveyed(findings, scans, phase), lesion_points, masses, previous, within(progress, 0.45, 1)
    )


def update(findings: Findings, progress: Progress | None = None) -> Findings:
    """Find again all that depends on the liver's outline, keeping what the user decided or edited."""
    bare = replace(findings, segments=(findings.liver,), notices=findings.ct.source.notices, plan={})
    return _within_liver(*_surveyed(bare), [], None, findings, progress or silent)


def _surveyed(
    findings: Findings, scans: Sequence[Volume] = (), phase: Stated = None
) -> tuple[Findings, Anatomy, Parenchyma | None]:
    """Read the phases and check the outline, and beside that model the parenchyma."""
    ct, liver = findings.ct, findings.liver.mask

    def checked() -> tuple[Findings, Anatomy]:
        anatomy = Anatomy.around(ct, liver)
        named = with_phases(findings, scans, phase, anatomy)
        return named.with_notices("liver", check_outline(ct, liver, anatomy)), anatomy

    (named, anatomy), parenchyma = together(
        checked, lambda: None if findings.settings.as_published else model_parenchyma(ct, liver)
    )
    return named, anatomy, parenchyma


def _within_liver(
    findings: Findings,
    anatomy: Anatomy,
    parenchyma: Parenchyma | None,
    lesion_points: list[Point],
    masses: Sequence[Segment] | None,
    previous: Findings | None,
    progress: Progress,
) -> Findings:
    settings = findings.settings
    findings = findings.with_notices("run", absence_notices(findings))
    progress("Finding lesions", 0)
    venous = None if parenchyma is None else _venous(findings, parenchyma)
    if parenchyma is None:
        findings = published.apply_recipe(findings)
    elif settings.detect:
        findings = findings.with_segments(*_detected(findings, parenchyma, venous))
        findings = with_suggestions(findings, masses_of(previous) if masses is None else masses)
    if previous is not None and absent_phases(findings):
        findings = with_earlier_lesions(previous, findings)
    findings = _with_clicks(findings, lesion_points)
    if previous is not None:  # before the veins, which go around the lesions that count
        findings = review.keep_lesions(previous, findings)
    if venous is not None:
        progress("Tracing vessels", 0.45)
        findings = _with_vessels(findings, *venous, anatomy)
    elif previous is not None and set(VENOUS).intersection(absent_phases(findings)):
        findings = findings.with_segments(*earlier_veins(previous, findings))
    elif parenchyma is not None:
        findings = findings.with_notices("vessels", [NO_VEINS])
    if previous is not None:
        findings = review.keep_vessels_and_plan(previous, findings)
    findings = refresh(name_veins(findings, anatomy), anatomy)
    if settings.couinaud and anatomy.orientation.is_usual and not findings.with_role(Role.COUINAUD):
        progress("Dividing into Couinaud segments", 0.8)
        findings = _divided(findings, anatomy)
    findings = with_enhancement(findings)
    progress("Done", 1)
    return findings


def _venous(findings: Findings, parenchyma: Parenchyma) -> tuple[Volume, Parenchyma] | None:
    """Return the scan that shows the veins, if there is one, with the model of its parenchyma."""
    if (scan := venous_scan(findings)) is None:
        return None
    return scan, parenchyma if scan is findings.ct else model_parenchyma(scan, parenchyma.liver)


def _detected(
    findings: Findings, parenchyma: Parenchyma, venous: tuple[Volume, Parenchyma] | None
) -> list[Segment]:
    """Detect with a venous phase in the lead: before it the hepatic veins are as dark as tumours."""
    if venous and venous[0] is not findings.ct and (others := beside_venous(findings, venous[0])):
        return detect_lesions(*venous, findings.settings, others)
    return detect_lesions(findings.ct, parenchyma, findings.settings, findings.phases, findings.phase)


def _divided(findings: Findings, anatomy: Anatomy) -> Findings:
    """Add the Couinaud segments. A liver that cannot be divided costs a warning, not the whole result."""
    try:
        return divide(findings, anatomy=anatomy)
    except InputError as refusal:
        return findings.with_notices("planning", [Notice("planning-undivided", str(refusal))])


def _with_vessels(findings: Findings, ct: Volume, parenchyma: Parenchyma, anatomy: Anatomy) -> Findings:
    """Trace the veins. They are named by their places, so a body that lies reversed is first put right."""
    turn = anatomy.orientation.reflection

    def turned(segments: Iterable[Segment]) -> list[Segment]:
        return [each if usual else replace(each, mask=each.mask.moved(turn)) for each in segments]

    if not (usual := anatomy.orientation.is_usual):
        ct, liver = ct.moved(turn), parenchyma.liver.moved(turn)
        parenchyma, anatomy = model_parenchyma(ct, liver), Anatomy.around(ct, liver)
    vessels, notices = extract_vessels(ct, parenchyma, anatomy, turned(findings.lesions), findings.settings)
    return findings.with_segments(*turned(vessels)).with_notices("vessels", notices)


def _with_clicks(findings: Findings, points: list[Point]) -> Findings:
    """Outline a lesion at each point. One that shows nothing costs a warning, not the whole result."""
    for point in points:
        try:
            findings = outline_at(findings, point)
        except NothingStandsOut as refusal:
            place = ", ".join(f"{value:.1f}" for value in point)
            findings = replace(
                findings, notices=(*findings.notices, Notice("click-empty", f"At {place}: {refusal}"))
            )
    return findings


def _points(ct: Volume, given: Iterable[ArrayLike]) -> list[Point]:
    return [ct.grid.checked_point(point) for point in given]


def warm_up(progress: Progress = silent) -> None:
    """Compile every kernel, or load it from the disk, by running the whole job on a coarse phantom."""
    from .phantom.abdomen import LESIONS, make_phantom
    from .summary import measure

    ct = make_phantom((5, 3, 3)).ct
    findings = segment(ct, progress=within(progress, 0, 0.9), lesion_at=[LESIONS[0].center_ras])
    measure(findings)
    cluster(ct, findings.liver.mask, "ga-fcm")
    cluster(ct, findings.liver.mask, spatial=True)
    progress("Done", 1)
