"""Every setting, declared once for the library, the command line and the panel."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from .errors import InputError

METHODS = ("fcm", "afcm", "ga-fcm")


@dataclass(frozen=True)
class Description:
    """What a form or a parser needs to know about a setting."""

    group: str
    label: str
    help: str
    limits: tuple[float, float] | None = None


def _setting(
    default: Any, group: str, label: str, help: str, limits: tuple[float, float] | None = None
) -> Any:
    return field(default=default, metadata={"description": Description(group, label, help, limits)})


CLUSTERING, SPATIAL, GENETIC = "Clustering", "Spatial term", "Genetic search"
LESIONS, STAGES = "Lesions", "Stages"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices behind a result. The clustering defaults are the papers' own, but for `starts`."""

    method: str = _setting("afcm", CLUSTERING, "Method", "The clustering method: fcm, afcm or ga-fcm.")
    fuzziness: float = _setting(
        2.0, CLUSTERING, "Fuzziness", "The exponent m. Larger values give softer memberships.", (1.1, 5)
    )
    tolerance: float = _setting(
        1e-4,
        CLUSTERING,
        "Convergence tolerance",
        "Clustering stops when no centre moves further than this.",
        (1e-9, 1),
    )
    max_iterations: int = _setting(
        1000,
        CLUSTERING,
        "Maximum iterations",
        "Clustering stops after this many steps at most.",
        (1, 100_000),
    )
    smoothing_mm: float = _setting(
        1.5, CLUSTERING, "Smoothing (mm)", "The sigma of the Gaussian pre-filter; 0 for none.", (0, 10)
    )
    starts: int = _setting(
        12, CLUSTERING, "Random starts", "FCM and AFCM go on from the best of this many.", (1, 1000)
    )
    seed: int = _setting(0, CLUSTERING, "Random seed", "The same seed gives the same result.", (0, 2**31 - 1))
    spatial: bool = _setting(
        False, SPATIAL, "Spatial FCM", "Weigh each membership by those of the neighbouring voxels."
    )
    window_mm: float = _setting(
        3.5, SPATIAL, "Neighbourhood (mm)", "The width of the neighbourhood; 5 pixels of a usual CT.", (1, 25)
    )
    own_power: float = _setting(
        1.0, SPATIAL, "Membership exponent p", "The weight of a voxel's own membership.", (0, 5)
    )
    neighbour_power: float = _setting(
        1.0, SPATIAL, "Spatial exponent q", "The weight of the neighbours' memberships.", (0, 5)
    )
    population: int = _setting(100, GENETIC, "Population size", "Sets of centres in a generation.", (4, 1000))
    generations: int = _setting(40, GENETIC, "Generations", "Rounds of the genetic search.", (1, 500))
    crossover: float = _setting(0.6, GENETIC, "Crossover rate", "The share bred from two parents.", (0, 1))
    mutation: float = _setting(
        0.3, GENETIC, "Mutation rate", "The share that gets one random centre.", (0, 1)
    )
    elite: float = _setting(
        0.1, GENETIC, "Elite fraction", "The share of the best that is kept unchanged.", (0, 1)
    )
    sensitivity: float = _setting(
        0.5,
        LESIONS,
        "Sensitivity",
        "Higher values count fainter, less certain candidates as lesions.",
        (0, 1),
    )
    min_lesion_mm: float = _setting(
        5.0, LESIONS, "Minimum diameter (mm)", "Candidates of a smaller diameter are dropped.", (2, 100)
    )
    refine: bool = _setting(True, LESIONS, "Refine outlines", "Refine by fast marching and a level set.")
    detect: bool = _setting(True, STAGES, "Detect lesions", "Look for lesions, besides those that you add.")
    couinaud: bool = _setting(True, STAGES, "Couinaud segments", "Divide the liver into segments I to VIII.")
    as_published: bool = _setting(
        False, STAGES, "Published method", "Run the papers' own methods, for comparison only."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        if self.as_published:
            object.__setattr__(self, "starts", 1)
        if self.method == "ga-fcm" and self.crossover + self.mutation + self.elite > 1 + 1e-9:
            raise InputError(
                "Crossover, mutation and elite are shares of one population: keep their sum to 1."
            )
        if self.spatial and not self.own_power and not self.neighbour_power:
            raise InputError("With own_power and neighbour_power both 0, all classes are alike. Raise one.")

    @classmethod
    def of(cls, **choices: Any) -> "Settings":
        """Build settings from users' keywords, naming any that do not exist."""
        if unknown := sorted(choices.keys() - DESCRIPTIONS.keys()):
            raise InputError(
                f"There is no setting {unknown[0]!r}. The settings are {', '.join(DESCRIPTIONS)}."
            )
        return cls(**choices)


DESCRIPTIONS: dict[str, Description] = {each.name: each.metadata["description"] for each in fields(Settings)}


@dataclass(frozen=True)
class Idleness:
    """Some settings cannot act while another has one of some values."""

    names: tuple[str, ...]
    while_setting: str
    is_among: tuple[object, ...]
    reason: str


IDLENESS = (
    Idleness(
        ("population", "generations", "crossover", "mutation", "elite"),
        "method",
        ("fcm", "afcm"),
        "Only GA-FCM has a genetic search.",
    ),
    Idleness(("starts",), "method", ("ga-fcm",), "GA-FCM starts from its genetic search."),
    Idleness(("starts",), "as_published", (True,), "The papers use one random start."),
    Idleness(("window_mm", "own_power", "neighbour_power"), "spatial", (False,), "Spatial FCM is off."),
    Idleness(("sensitivity", "min_lesion_mm"), "detect", (False,), "Lesions are not looked for."),
    Idleness(("sensitivity",), "as_published", (True,), "The papers count every dark region as a lesion."),
)


def idle_settings(chosen: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that cannot act on these choices, each with the reason."""
    applying = (each for each in IDLENESS if chosen[each.while_setting] in each.is_among)
    return {name: each.reason for each in applying for name in each.names}


def _checked(setting: Field[Any], value: Any) -> Any:
    """Return `value` as a plain Python value of the setting's type, or refuse it."""
    if setting.type is str:
        if str(value).lower() not in METHODS:
            raise InputError(f"There is no method {value!r}. Choose one of {', '.join(METHODS)}.")
        return str(value).lower()
    if setting.type is bool:
        if value not in (True, False):
            raise InputError(f"{setting.name} must be True or False, not {value!r}.")
        return bool(value)
    low, high = setting.metadata["description"].limits
    whole = setting.type is int
    if not isinstance(value, Integral if whole else Real) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{setting.name} must be {kind} from {low} to {high}, not {value!r}.")
    return int(value) if whole else float(value)  # type: ignore[call-overload]
