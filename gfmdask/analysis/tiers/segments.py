"""The tiers, and what their segments hold."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gfmdask.analysis.features.stream import Features, measure_features
from gfmdask.analysis.features.voicing import COARSE_BANDS
from gfmdask.analysis.framing import checked_audio
from gfmdask.analysis.schema import Variable, labelled
from gfmdask.analysis.tiers.changes import change_curve, find_changes
from gfmdask.analysis.tiers.series import SERIES
from gfmdask.analysis.tiers.speech import SPEECH_FEATURES, find_speech
from gfmdask.errors import SettingsError
from gfmdask.settings.model import TIERS
from gfmdask.settings.section import Section
from gfmdask.settings.speech import SpeechSettings
from gfmdask.settings.tiers import ChangeSettings, PhoneSettings, TierSettings

if TYPE_CHECKING:
    import xarray as xr

_ROW, _ROW_BY_FEATURE = ("segment",), ("segment", "feature")
SEGMENT_VARIABLES = (
    Variable("start", _ROW, "float64", "s", "Start, from the start of the recording"),
    Variable("end", _ROW, "float64", "s", "End, from the start of the recording"),
    Variable("label", _ROW, "T", "1", "speech or nonspeech in the tier speech; empty elsewhere"),
    Variable("eta", _ROW_BY_FEATURE, "float32", "1", "Shape η of the feature's GΓD"),
    Variable("beta", _ROW_BY_FEATURE, "float32", "1", "Rate β of the feature's GΓD"),
    Variable("gamma", _ROW_BY_FEATURE, "float32", "1", "Exponent γ of the feature's GΓD"),
)
BOUNDARY_VARIABLES = (
    Variable("time", ("boundary",), "float64", "s", "Time, from the start of the recording"),
    Variable("glrt", ("boundary",), "float32", "nat", "Gain in log-likelihood on the two windows"),
    Variable(
        "delta_bic",
        ("boundary",),
        "float32",
        "nat",
        "Gain in log-likelihood on the segments beside it, less the penalty",
    ),
)
_COLUMNS = (*SEGMENT_VARIABLES, *(replace(each, dims=_ROW) for each in BOUNDARY_VARIABLES))


@dataclass(frozen=True)
class Tier:
    """Its section of the settings, and three functions of that section."""

    section: type[Section]
    find: Callable[[Features, Any], Iterator[dict[str, np.ndarray]]]
    reads: Callable[[Any], Collection[str]] = lambda settings: SERIES[settings.features].names
    feature_count: Callable[[Any], int] = lambda settings: settings.count


_TIERS = {
    "phones": Tier(PhoneSettings, find_changes),
    "speech": Tier(SpeechSettings, find_speech, lambda _: SPEECH_FEATURES, lambda _: COARSE_BANDS),
    "changes": Tier(ChangeSettings, find_changes),
}


def find_segments(
    features: Features, tier: str, settings: Section
) -> Iterator[dict[str, np.ndarray]]:
    """Batches of rows that tile the recording, each with the statistics of its start."""
    return _TIERS[tier].find(features, settings)


def glrt_curve(
    features: Features, tier: str, settings: Section, start: float, end: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Times from `start` to `end` seconds and the tier's GLRT at them, if it searches a curve."""
    if not isinstance(settings, TierSettings):
        return None
    return change_curve(features, settings, start, end)


def feature_count(tier: str, settings: Section) -> int:
    """The size of the dim `feature` in a tier's segments."""
    return _TIERS[tier].feature_count(settings)


def segment(
    samples: ArrayLike, rate: float, *, tier: str = "phones", **options: Any
) -> "xr.Dataset":
    """The segments of mono `samples` in one tier, exactly as a run finds them.

    `options` are the settings of that tier's section. Over `segment`, the result has `start` and
    `end` in seconds, `label`, the `glrt` and `delta_bic` of the boundary at the start (NaN in the
    first), and the GΓD's `eta`, `beta` and `gamma` for each `feature`.

    >>> time = np.arange(16_000) / 16_000
    >>> two_notes = np.sin(2 * np.pi * np.where(time < 0.4, 500, 2000) * time)
    >>> segment(two_notes, 16_000).start.values.round(1)
    array([0. , 0.4])
    """
    if tier not in TIERS:
        raise SettingsError(f"tier must be one of {', '.join(TIERS)}, not {tier!r}")
    settings = _TIERS[tier].section.checked(options)
    features = measure_features(*checked_audio(samples, rate), _TIERS[tier].reads(settings))
    return labelled_segments(list(find_segments(features, tier, settings)))


def labelled_segments(batches: list[dict[str, np.ndarray]]) -> "xr.Dataset":
    rows = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return labelled((each for each in _COLUMNS if each.name in rows), rows, {})
