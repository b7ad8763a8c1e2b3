"""Find the file behind a manifest's shell command, which is never run.

A command is accepted only if it changes nothing but the container, or picks a channel. Whether
it changes the rate or the number of channels shows only when the file is opened.
"""

import getopt
import posixpath
import re
import shlex

from gfmdask.io.corpus.entry import Source

_SHELL = re.compile(r"[|;&<>$`*?(){}\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*"|\\.""")
_CONTAINERS = ("wav", "rif", "sph", "flac", "aif", "aiff", "au")
_FINE_SAMPLES = re.compile(r"16|24|32|signed(-integer)?|float(ing-point)?")


class NotAFile(Exception):
    """The command does more than read a file. The message never quotes it: it may hold secrets."""


def source_of(command: str) -> tuple[tuple[Source, ...], str]:
    """The source that a command reads, or else the reason why none can stand for it.

    >>> (source,), problem = source_of("sph2pipe -f wav -p -c 2 'a b.sph' |")
    >>> source.path, source.channels, problem
    ('a b.sph', (1,), '')
    """
    command = command.strip().removesuffix("|")
    try:
        if _SHELL.search(_QUOTED.sub("", command)):
            raise NotAFile("it needs a shell")
        program, *arguments = shlex.split(command)
        reader = _READERS.get(posixpath.basename(program))
        if reader is None:
            raise NotAFile(f"it is none of {', '.join(_READERS)}")
        return (reader(arguments),), ""
    except getopt.GetoptError as error:
        reason = f"its option {error.opt!r} may change the audio"
    except (ValueError, OverflowError):
        reason = "it cannot be parsed"
    except NotAFile as error:
        reason = str(error)
    return (), f"the manifest's command is not run, and names no file with the same audio: {reason}"


def _only(paths: list[str]) -> str:
    if len(paths) != 1 or paths[0].startswith("-") or not paths[0]:
        raise NotAFile("it does not read exactly one file")
    return paths[0]


def _channel(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]?", text):
        raise NotAFile("it does not pick one channel by its number")
    return int(text) - 1


def _cat(arguments: list[str]) -> Source:
    return Source(_only(arguments))


def _flac(arguments: list[str]) -> Source:
    names = ["decode", "stdout", "silent", "totally-silent", "force"]
    options, paths = getopt.gnu_getopt(arguments, "cdsf", names)
    if not {"-d", "--decode"} & dict(options).keys():
        raise NotAFile("it does not decode")
    return Source(_only(paths))


def _sph2pipe(arguments: list[str]) -> Source:
    pairs, paths = getopt.gnu_getopt(arguments, "pf:c:")
    options = dict(pairs)
    if options.get("-f", "sph") not in _CONTAINERS:
        raise NotAFile("it writes audio with no header")
    return Source(_only(paths), (_channel(options["-c"]),) if "-c" in options else None)


def _sox(arguments: list[str]) -> Source:
    quiet = [each for each in arguments if not re.fullmatch(r"-q|-V[0-9]?", each)]
    names = ["type=", "rate=", "channels=", "bits=", "encoding="]
    options, words = getopt.gnu_getopt(quiet, "t:r:c:b:e:", names)
    kinds, rates, counts, bits, encodings = (
        [value.lstrip(".") for option, value in options if option.lstrip("-")[0] == letter]
        for letter in "trcbe"
    )
    if not kinds or kinds[-1] not in _CONTAINERS or kinds[0] not in (*_CONTAINERS, "mp3", "ogg"):
        raise NotAFile("it reads raw audio, or writes a format that may lose some")
    if not all(map(_FINE_SAMPLES.fullmatch, bits + encodings)):
        raise NotAFile("it writes coarser samples than 16-bit PCM")
    stated = _stated(rates), _stated(counts)
    match words:
        case [path, "-"]:
            return Source(_only([path]), None, *stated)
        case [path, "-", "remix", channel]:
            return Source(_only([path]), (_channel(channel),), *stated)
    raise NotAFile("it applies an effect, or does not read exactly one file")


def _stated(values: list[str]) -> int | None:
    """The one number, such as 16000 or 16k, that sox is given for its input and its output."""
    numbers = {round(float(each.replace("k", "e3"))) for each in values}
    if len(numbers) > 1:
        raise NotAFile("it changes the rate or the number of channels")
    return numbers.pop() if numbers else None


_READERS = {"sph2pipe": _sph2pipe, "sox": _sox, "flac": _flac, "cat": _cat}
