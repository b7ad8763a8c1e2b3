"""What follows an id in Kaldi's wav.scp: a path, or a command that gives one channel as WAV."""

import shlex

from gfmdask.errors import InputError
from gfmdask.io.corpus.entry import Source
from gfmdask.io.corpus.files import suffix
from gfmdask.io.urls import absolute, is_url
from gfmdask.results.sound import Sound

_FOR_SOX = (".wav", ".flac", ".aif", ".aiff", ".au")
# Without this, FFmpeg would close up gaps and a late start, and the times would be wrong.
_PLAYERS_CLOCK = "aresample=async=1:first_pts=0"


def wav_entry(sound: Sound, index: int | None) -> str:
    """For the recording's channel with this index, or else for its mix."""
    sources, weights = sound.entry.sources, sound.survey.weights
    if index is not None:
        weights = tuple(float(at == index) for at in range(len(weights)))
    if len(sources) > 1 and index is not None and len(sources) == len(weights):
        sources, weights = sources[index : index + 1], (1.0,)
    first, path = sources[0], absolute(sources[0].path)
    channels = first.channels if first.channels and len(sources) == 1 else range(len(weights))
    gains = {at: weight for at, weight in zip(channels, weights, strict=True) if weight}
    if len(sources) > 1:
        if not all(_suits_sox(each) and each.channels is None for each in sources):
            raise _no_command(sound)
        words = _sox(["-M", *(absolute(each.path) for each in sources)], gains)
    elif not _suits_sox(first):
        words = _ffmpeg(sound, gains)
    elif suffix(path) == ".wav" and len(weights) == 1 and not first.channels:
        words = path
    else:
        words = _sox([path], gains)
    if len(words.splitlines()) > 1:
        raise _no_command(sound)
    return words


def _suits_sox(source: Source) -> bool:
    """A member's path is that of its shard, so none does."""
    return not is_url(absolute(source.path)) and suffix(source.path) in _FOR_SOX


def _sox(inputs: list[str], gains: dict[int, float]) -> str:
    mix = ",".join(f"{at + 1}" + f"v{gain:g}" * (gain != 1) for at, gain in gains.items())
    return shlex.join(["sox", *inputs, "-t", "wav", "-b", "16", "-", "remix", mix]) + " |"


def _ffmpeg(sound: Sound, gains: dict[int, float]) -> str:
    source, survey = sound.entry.sources[0], sound.survey
    path, feeder = absolute(source.path), []
    if source.member:
        if is_url(path) or suffix(path) == ".parquet":
            raise _no_command(sound)
        program = ["unzip", "-p", path] if suffix(path) == ".zip" else ["tar", "-xOf", path, "--"]
        feeder = [*program, source.member.name]
    elif path.startswith("s3://"):
        feeder = ["aws", "s3", "cp", path, "-"]
    mix = "".join(f"{gain:+g}*c{at}" for at, gain in gains.items()).removeprefix("+")
    track = ["-map", f"0:a:{survey.sound_track - 1}"] if survey.sound_track else []
    command = ["ffmpeg", "-v", "error", "-nostdin", "-i", "-" if feeder else path, *track]
    command += ["-af", f"{_PLAYERS_CLOCK},pan=mono|c0={mix}"]
    command += ["-ar", str(survey.rate), "-f", "wav", "-"]
    return " | ".join(shlex.join(each) for each in (feeder, command) if each) + " |"


def _no_command(sound: Sound) -> InputError:
    return InputError(
        f"no line of a wav.scp can give Kaldi the audio of {sound.entry.id!r}. Export clips, or "
        "name the file `segments` as OUT to write only that"
    )
