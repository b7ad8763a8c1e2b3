"""Find the file behind a manifest's shell command, which is never run.

A command is accepted only if it changes nothing but the container, or picks a channel.
"""

import getopt
import posixpath
import re
import shlex

from gfmdask.io.corpus.entry import Source

_SHELL = re.compile(r"[|;&<>$`*?(){}\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*"|\\.""")
_CONTAINERS = ("wav", "rif", "sph", "flac", "aif", "aiff", "au")


class NotAFile(Exception):
    """The command does more than read a file. The message never quotes it: it may hold secrets."""


def source_of(command: str) -> tuple[tuple[Source, ...], str]:
    """The source that a command reads, or else the reason why none can stand for it.

    >>> source_of("sph2pipe -f wav -p -c 2 'a b.sph' |")
    ((Source(path='a b.sph', channels=(1,)),), '')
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
    except ValueError:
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
    options, words = getopt.gnu_getopt(quiet, "t:", ["type="])
    kinds = [kind for _, kind in options]
    if not kinds or kinds[-1] not in _CONTAINERS or kinds[0] not in (*_CONTAINERS, "mp3", "ogg"):
        raise NotAFile("it reads raw audio, or writes a format that may lose some")
    match words:
        case [path, "-"]:
            return Source(_only([path]))
        case [path, "-", "remix", channel]:
            return Source(_only([path]), (_channel(channel),))
    raise NotAFile("it applies an effect, or does not read exactly one file")


_READERS = {"sph2pipe": _sph2pipe, "sox": _sox, "flac": _flac, "cat": _cat}
