"""The tracks beside Praat's, through Parselmouth: errors against published values, and speed."""

import functools

import numpy as np
import parselmouth
import soundfile
import soxr

import gfmdask
from benchmarks.common import DATA, best_time, print_table, speech, telephone, tool

PRAAT_OFFSET = 93.98  # In dB: full scale taken as 1 Pa, against 20 µPa.
FRICATIVES = {"s", "sh", "f", "th"}


def pitch(samples: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    found = gfmdask.tracks(samples, rate)
    return found.time.values, found.f0.values


def formants(samples: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    found = gfmdask.tracks(samples, rate)
    return found.time.values, np.column_stack([found.f1, found.f2, found.f3])


def pitch_row(track) -> list[str]:
    scores = tool("score_tracks")
    clean, noisy = (scores.score_pitch(DATA / "pitch", track, snr) for snr in (np.inf, 0))
    called = scores.score_pitch(DATA / "pitch", lambda *audio: track(*telephone(*audio)))
    errors = (f"{each['frame_error']:.3f}" for each in (clean, noisy, called))
    return [*errors, f"{clean['median_off']:.2%}"]


def formant_row(track) -> list[str]:
    """The share of values over 10 % off: in all, in the speakers left out of tuning, by group."""
    scores, wrong = tool("score_tracks"), {}
    for samples, rate, rows in scores.recordings(DATA / "vowels" / "formants.csv"):
        rows = rows[rows.point != "steady"]
        truth, guess = (
            rows[["f1", "f2", "f3"]].values,
            scores.nearest(track(samples, rate), rows.time),
        )
        off = ~(abs(guess / truth - 1) <= 0.1)
        wrong.setdefault(rows.speaker.iloc[0], []).extend(off[truth > 0])
    everyone = sorted(wrong)
    groups = ([name for name in everyone if name[0] in letters] for letters in ("m", "w", "bg"))
    return [
        f"{np.concatenate([wrong[name] for name in names]).mean():.1%}"
        for names in (everyone, everyone[1::2], *groups)
    ]


def agreement() -> list[tuple[str, str, str]]:
    """The distance from Praat of the intensity, and of the centre of gravity of fricatives."""
    levels, centres = [], []
    for path in sorted(DATA.glob("timit/*/*.wav"))[::2]:
        samples, rate = soundfile.read(path)
        found, sound = gfmdask.tracks(samples, rate), parselmouth.Sound(samples, rate)
        theirs, inner = sound.to_intensity(100, 0.002), found.isel(frame=slice(4, -4))
        level = np.interp(inner.time, theirs.xs(), theirs.values[0]) - PRAAT_OFFSET
        levels.extend(abs(inner.intensity_db.values - level))
        for start, end, phone in map(str.split, path.with_suffix(".phn").read_text().splitlines()):
            if phone in FRICATIVES and int(end) - int(start) > 0.06 * rate:
                frame = round(50 * (int(start) + int(end)) / rate)
                span = frame / 100 - 0.015, frame / 100 + 0.015
                part = sound.extract_part(*span, parselmouth.WindowShape.HANNING)
                centre = part.to_spectrum().get_centre_of_gravity()
                centres.append(100 * abs(float(found.cog[frame]) / centre - 1))
    return [
        (name, *(f"{value:.2f} {unit}" for value in np.percentile(values, [50, 95])))
        for name, values, unit in (("`intensity_db`", levels, "dB"), ("`cog`", centres, "%"))
    ]


def praat(samples: np.ndarray, rate: int) -> None:
    sound = parselmouth.Sound(samples, rate)
    sound.to_pitch(0.01)
    sound.to_formant_burg(0.01)


def speed_row(seconds: int, rate: int) -> list[str]:
    samples = soxr.resample(speech()[: seconds * 16_000], 16_000, rate)
    ours = best_time(functools.partial(gfmdask.tracks, samples, rate), 9)
    theirs = best_time(functools.partial(praat, samples, rate))
    speeds = f"{seconds / ours:,.0f}", f"{seconds / theirs:,.0f}", f"{theirs / ours:.0f}×"
    return [f"{seconds} s at {rate // 1000} kHz", *speeds]


def main() -> None:
    scores = tool("score_tracks")
    print_table(
        "Pitch",
        ("", "frame error", "in white noise at 0 dB", "µ-law", "median f0 error"),
        [("gfmdask", *pitch_row(pitch)), ("Praat", *pitch_row(scores.praat_pitch))],
    )
    print_table(
        "Formants over 10 % off",
        ("", "all", "speakers left out of tuning", "men", "women", "children"),
        [("gfmdask", *formant_row(formants)), ("Praat", *formant_row(scores.praat_formants))],
    )
    print_table("Distance from Praat", ("track", "median", "95th percentile"), agreement())
    print_table(
        "Times real time",
        ("speech", "gfmdask, all tracks", "Praat, pitch and formants", "ratio"),
        [speed_row(*clip) for clip in ((2, 16_000), (60, 16_000), (60, 48_000))],
    )


if __name__ == "__main__":
    main()
