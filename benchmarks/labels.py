"""`import`, `measure` and `browse`: published vowels, ten hours, and the same table by Praat."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
from parselmouth.praat import call

import gfmdask
from benchmarks.common import DATA, SCRATCH, best_time, print_table, speech, speech_corpus
from benchmarks.results import measure, ten_hours
from gfmdask.io.references import Labels
from gfmdask.io.references.textgrid import write_textgrid
from tests.browser import chromium

FILES, SECONDS, SPAN = 10_000, 3.6, 0.09
POINTS = (20, 50, 80)
TRACKS_ONLY = {"spectrogram": False, "tracks": True, "tiers": []}


def vowels() -> Path:
    store, published = SCRATCH / "vowels.zarr", pd.read_csv(DATA / "vowels/formants.csv")
    gfmdask.run(DATA / "vowels", store, workers=1, outputs={"gfm": False})
    gfmdask.import_labels(store, DATA / "vowels/reference.csv", tiers="phones:vowels")
    both = published[published["point"] == "50%"].merge(
        gfmdask.measure(store, tier="vowels", at=50).filter(regex="recording|_50"), on="recording"
    )
    errors = (abs(both[f"{f}_50"] / both[f] - 1)[both[f].notna()] for f in ("f1", "f2", "f3"))
    shares = [f"{100 * (error < 0.1).mean():.1f} %" for error in errors]
    print_table("Within 10 % of the published value", ["F1", "F2", "F3"], [shares])
    return store


def tiers(seconds: float) -> list[Labels]:
    """Phones of 90 ms, and words of four phones."""
    found = []
    for name, length in ("sounds", SPAN), ("words", 4 * SPAN):
        edges = (np.arange(round(seconds / length) + 1) * length).round(6)
        labels = np.resize(list("aeioukst"), len(edges) - 1).tolist()
        found.append(Labels(name, np.column_stack([edges[:-1], edges[1:]]), labels))
    return found


def many_files() -> tuple[Path, Path]:
    """A store of ten hours in short recordings, and a folder with a TextGrid for each."""
    paths, grids = sorted(speech_corpus("some", 50, SECONDS).rglob("*.wav")), SCRATCH / "grids"
    ids, text = [f"take{number:05}" for number in range(FILES)], write_textgrid(tiers(SECONDS), 0)
    pd.DataFrame({"id": ids, "path": np.resize(paths, FILES)}).to_csv(
        SCRATCH / "a.csv", index=False
    )
    grids.mkdir()
    for id_ in ids:
        (grids / f"{id_}.TextGrid").write_text(text)
    gfmdask.run(SCRATCH / "a.csv", SCRATCH / "many.zarr", outputs=TRACKS_ONLY)
    return SCRATCH / "many.zarr", grids


def by_praat(sound: parselmouth.Sound) -> list[list[float]]:
    """Pitch, formants, intensity and harmonicity, as means and at points, and the moments."""
    pitch, formant = sound.to_pitch(0.01), sound.to_formant_burg(0.01)
    intensity, harmonicity = sound.to_intensity(time_step=0.01), sound.to_harmonicity()
    rows = []
    for start, end in tiers(sound.duration)[0].spans.tolist():
        spectrum = sound.extract_part(start, end).to_spectrum()
        row = [call(pitch, "Get mean", start, end, "Hertz"), intensity.get_average(start, end)]
        row += [call(formant, "Get mean", number, start, end, "hertz") for number in (1, 2, 3)]
        row += [call(harmonicity, "Get mean", start, end), spectrum.get_centre_of_gravity()]
        row += [spectrum.get_standard_deviation(), spectrum.get_skewness(), spectrum.get_kurtosis()]
        for at in (start + (end - start) * point / 100 for point in POINTS):
            row += [pitch.get_value_at_time(at), intensity.get_value(at), harmonicity.get_value(at)]
            row += [formant.get_value_at_time(number, at) for number in (1, 2, 3)]
        rows.append(row)
    return rows


def ten_hours_of_spans() -> None:
    long, (short, grids) = ten_hours(SCRATCH), many_files()
    (SCRATCH / "long.TextGrid").write_text(write_textgrid(tiers(FILES * SECONDS), 0))
    rows = [
        ["import: 10,000 TextGrids", *measure("import", short, grids)],
        ["import: one TextGrid", *measure("import", long, SCRATCH / "long.TextGrid")],
    ]
    options = "--tier", "sounds", "--at", ",".join(map(str, POINTS)), "--overwrite"
    for name, store in ("10,000 recordings", short), ("one recording", long):
        for out in (SCRATCH / "table.csv", SCRATCH / "table.parquet"):
            rows.append(
                [f"measure: {name}, {out.suffix}", *measure("measure", store, out, *options)]
            )
    sample = parselmouth.Sound(speech()[: 36 * 16_000], 16_000)
    rows.append(
        ["Parselmouth, from 36 s", f"{1000 * best_time(lambda: by_praat(sample), 1):.0f}", ""]
    )
    print_table("Ten hours with 400,000 spans", ["command", "seconds", "MiB"], rows)


def page(store: Path) -> None:
    out = SCRATCH / "hits.html"
    sql = "SELECT recording, start, \"end\", label, f0, f1, f2 FROM measures WHERE tier = 'vowels'"
    seconds, _ = measure("browse", store, f"{sql} LIMIT 200", out)
    with chromium() as browser:
        start = time.perf_counter()
        browser.get(out.as_uri())
        browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        opening = time.perf_counter() - start
    figures = [seconds, f"{out.stat().st_size / 1e6:.1f}", f"{opening:.2f}"]
    print_table("A page of 200 hits", ["seconds to write", "MB", "seconds to open"], [figures])


if __name__ == "__main__":
    page(vowels())
    ten_hours_of_spans()
