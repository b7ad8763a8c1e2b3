"""The format `clips`: a WAV file for each span, and a TextGrid of the tiers within it."""

import itertools

import pyarrow as pa

from gfmdask.io.references import Labels, stored_labels
from gfmdask.io.references.parts import within
from gfmdask.io.references.textgrid import write_textgrid
from gfmdask.io.store.reader import StoreReader
from gfmdask.results.exports.clips import plan_clips, write_clips
from gfmdask.results.exports.folder import resumable_folder, write_whole
from gfmdask.results.exports.formats import ExportOptions


def write_annotated_clips(reader: StoreReader, spans: pa.Table, options: ExportOptions) -> int:
    """Returns how many of the files were there already."""
    clips = plan_clips(reader, spans, options.rate)
    names = {f"{clip.name}.{suffix}" for clip in clips for suffix in ("wav", "TextGrid")}
    with resumable_folder(reader, names, options) as (folder, left):
        write_clips([clip for clip in clips if f"{clip.name}.wav" in left], folder, options.client)
        clips = [clip for clip in clips if f"{clip.name}.TextGrid" in left]
        clips.sort(key=lambda clip: reader.places[clip.recording])
        for id_, own in itertools.groupby(clips, lambda clip: clip.recording):
            recording = reader.recording(id_)
            tiers = [stored_labels(recording, tier) for tier in reader.tiers if recording.has(tier)]
            reader.check_current()
            for clip in own:
                cut = [within(tier, clip.start, clip.duration) for tier in tiers]
                text = write_textgrid(cut or [Labels.of("labels", [])], clip.duration)
                write_whole(folder / f"{clip.name}.TextGrid", text.encode())
    return len(names) - len(left)
