"""A Kaldi data folder, sorted as Kaldi requires: by utterance, and at once by speaker."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfmdask.errors import InputError
from gfmdask.io.escaping import as_word
from gfmdask.io.text import numbered_lines, read_text
from gfmdask.io.urls import Location
from gfmdask.results.exports.formats import ExportOptions
from gfmdask.results.exports.sources import Origin, Sources
from gfmdask.results.exports.wav_scp import wav_entry
from gfmdask.results.exports.words import each_text, names_speaker, numbers, transcripts
from gfmdask.results.output import STANDARD_OUTPUT, local_path, new_files
from gfmdask.results.rows import Extents, Rows
from gfmdask.results.sound import sounds
from gfmdask.results.text import lines

BATCH_ROWS = 1 << 18
_BY_UTTERANCE = ("segments", "utt2spk", "spk2utt", "text")


def names_folder(out: Location) -> bool:
    """Otherwise OUT is to be only the file `segments`."""
    name = os.path.basename(out)
    is_file = out == STANDARD_OUTPUT or name == "segments" or name.lower().endswith(".gz")
    return os.path.isdir(out) or not (is_file or os.path.exists(out))


def write_segments(extents: Extents, file: BinaryIO) -> int:
    count = 0
    for table in _utterances(extents, {}):
        file.write(_segments(table))
        count += len(table["utterance"])
    return count


def write_folder(extents: Extents, options: ExportOptions) -> tuple[int, int]:
    """A wav.scp that is there already is the user's, and stays unless it is to be overwritten.

    Counts the segments that it wrote, and the files that it kept.
    """
    out, overwrite = options.out, options.overwrite
    script = local_path(extents.reader, out) / "wav.scp"
    if options.skip_existing and all(script.with_name(name).exists() for name in _BY_UTTERANCE):
        return 0, len(_BY_UTTERANCE)
    keeps_script = script.is_file() and not overwrite
    names = [*_BY_UTTERANCE, *["wav.scp"] * (not keeps_script)]
    count, origins = 0, dict[str, Origin]()
    with new_files(extents.reader, out, names, overwrite) as drafts, ExitStack() as stack:
        files = {name: stack.enter_context(open(drafts / name, "wb")) for name in names}
        for table in _utterances(extents, origins):
            ids, speakers = table["utterance"], table["speaker"]
            files["segments"].write(_segments(table))
            files["utt2spk"].write(lines(ids, " ", speakers))
            files["spk2utt"].write(_by_speaker(ids, speakers))
            files["text"].write(lines(ids, " ", table["text"]))
            count += len(ids)
        if keeps_script:
            _check_script(script, origins)
        else:
            files["wav.scp"].writelines(_script(extents, origins))
    return count, int(keeps_script)


def _utterances(extents: Extents, origins: dict[str, Origin]) -> Iterator[dict[str, pa.Array]]:
    """Sorted columns, with no speaker in two batches. `origins` gets each Kaldi recording's."""
    sources, stems = Sources(extents), _stems(extents)
    order = pc.sort_indices(stems).to_numpy()
    batch = np.cumsum(extents.count[order]) // BATCH_ROWS
    for indices in np.split(order, np.flatnonzero(np.diff(batch)) + 1):
        group = extents[indices]
        for rows in group.batches(max(int(group.count.sum()), 1)):
            stem = stems.take(np.repeat(indices, group.count))
            kept = ~rows.is_pause() & (rows["end"] > np.maximum(rows["start"], 0))
            if not kept.any():
                continue
            rows = rows.where(kept)
            located = sources.locate(rows)
            origins |= {_recording_id(each): each for each in located.origins}
            speakers = _speakers(rows, stem.filter(kept))
            table = {
                "utterance": pc.binary_join_element_wise(speakers, numbers(rows), "-"),
                "speaker": speakers,
                "recording": located.texts(_recording_id),
                "start": pa.array(np.maximum(located.start, 0)),
                "end": pa.array(located.end),
                "text": each_text(transcripts(rows), lambda text: " ".join(text.split())),
            }
            in_order = pc.sort_indices(table["utterance"])
            yield {name: column.take(in_order) for name, column in table.items()}


def _stems(extents: Extents) -> pa.Array:
    """For each extent, such as take-speech: its speaker, or how its speakers' names start.

    The recording's id alone would not do. `take` sorts before `take-2`, but its utterances would
    sort after. So no stem is left that is the start of another.
    """
    ids = extents.reader.column("recording")[extents.place]
    tiers = np.array(extents.stages, object)[extents.stage]
    stems = [as_word(f"{id_}-{tier}") for id_, tier in zip(ids, tiers, strict=True)]
    while True:
        order = sorted(range(len(stems)), key=stems.__getitem__)
        clashes = [
            (first, second)
            for first, second in itertools.pairwise(order)
            if stems[second].startswith(stems[first]) and stems[second][len(stems[first]) :] < "."
        ]
        if not clashes:
            return pa.array(stems, pa.string())
        for first, _ in clashes:
            stems[first] += "_"


def _speakers(rows: Rows, stems: pa.Array) -> pa.Array:
    is_named = names_speaker(rows)
    names = each_text(np.where(is_named, rows["label"], ""), _plain_name)
    return pc.if_else(is_named, pc.binary_join_element_wise(stems, names, "-"), stems)


def _plain_name(name: str) -> str:
    """With no sign that sorts before the hyphen that follows it in an utterance's id."""
    return "".join(each if each.isalnum() else f"_{ord(each):X}" for each in name)


def _recording_id(origin: Origin) -> str:
    """Kaldi takes one channel for a recording."""
    return as_word(origin.id) + f"-ch{origin.channels[0]}" * origin.is_chosen


def _segments(table: dict[str, pa.Array]) -> pa.Buffer:
    times = table["start"], " ", table["end"]
    return lines(table["utterance"], " ", table["recording"], " ", *times)


def _by_speaker(utterances: pa.Array, speakers: pa.Array) -> pa.Buffer:
    runs = pc.run_end_encode(speakers)
    theirs = pa.ListArray.from_arrays(np.append(0, runs.run_ends), utterances)
    return lines(runs.values, " ", pc.binary_join(theirs, " "))


def _script(extents: Extents, origins: dict[str, Origin]) -> Iterator[bytes]:
    ids = extents.reader.column("recording")
    found = sounds(extents.reader, {ids[each.place] for each in origins.values()})
    for name, origin in sorted(origins.items()):
        if ids[origin.place] not in found:
            raise InputError(
                "this copy of a store does not know its audio, so it cannot give a wav.scp; put "
                "yours in the folder first"
            )
        yield os.fsencode(f"{name} {wav_entry(found[ids[origin.place]], origin.channel_index)}\n")


def _check_script(script: Path, origins: dict[str, Origin]) -> None:
    listed = {line.split()[0] for _, line in numbered_lines(read_text(script))}
    if missing := origins.keys() - listed:
        raise InputError(
            f"{script} exists and lacks the recording {min(missing)}; nothing was written. "
            "Pass --overwrite to replace it"
        )
