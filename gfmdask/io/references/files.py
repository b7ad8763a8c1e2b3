"""Read a label file, or the label files in a folder, each by its suffix."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from gfmdask.errors import InputError
from gfmdask.io.corpus.files import suffix
from gfmdask.io.references import lines
from gfmdask.io.references.eaf import read_eaf
from gfmdask.io.references.labels import Labels, NotLabels
from gfmdask.io.references.table import read_table
from gfmdask.io.references.textgrid import read_textgrid
from gfmdask.io.text import read_text
from gfmdask.io.urls import printable


def _read_txt(text: str, name: str) -> list[Labels]:
    try:
        return read_table(text, name)
    except NotLabels:
        return lines.read_audacity(text, name)


# Where two files label the same recording, the format that comes first here is used.
READERS: dict[str, Callable[[str, str], list[Labels]]] = {
    ".textgrid": read_textgrid,
    ".eaf": read_eaf,
    ".phn": lines.read_timit,
    ".rttm": lines.read_rttm,
    ".lab": lines.read_lab,
    ".csv": read_table,
    ".tsv": read_table,
    ".txt": _read_txt,
    ".ctm": lines.read_ctm,
    ".jsonl": lines.read_supervisions,
    ".wrd": lines.read_timit,
    ".uem": lines.read_uem,
    "segments": lines.read_kaldi_segments,
}
SUFFIXES = [kind for kind in READERS if kind.startswith(".")]
# A format with no names for tiers may give one in the file's name, as in take.speech.txt.
_ENDINGS = re.compile(
    r"(\.(?P<tier>phones|words|speech|changes)|\.audacity|[._]labels|\.Table\.\d+\.selections)?"
    r"\.[^./]+(\.gz)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class LabelFile:
    path: str
    name: str
    """Its path under the reference's folder."""
    tiers: list[Labels]

    @property
    def stem(self) -> str:
        """The name, less what a label file adds to that of its recording."""
        return _ENDINGS.sub("", self.name)

    @property
    def folder(self) -> str:
        return self.path.removesuffix(self.name)

    @property
    def format(self) -> str:
        return format_of(self.path)

    def with_tier_in_name(self) -> "LabelFile":
        """As it is meant if a name such as take.tones.txt is a recording's and then a tier's."""
        found = re.fullmatch(r"(.+)\.([^./]+)(\.txt)", self.name)
        if not found or [labels.name for labels in self.tiers] != ["txt"]:
            return self
        name, tiers = found[1] + found[3], [replace(self.tiers[0], name=unquote(found[2]))]
        return LabelFile(self.folder + name, name, tiers)

    def by_recording(self) -> dict[str, list[Labels]]:
        """Its tiers, by the name that it gives their recording."""
        grouped: dict[str, list[Labels]] = {}
        for labels in self.tiers:
            grouped.setdefault(labels.recording, []).append(labels)
        return grouped

    def called(self, recording: str) -> str:
        """How a message refers to its labels for a recording."""
        return recording if recording and self.format != ".eaf" else printable(self.name)


def format_of(path: str) -> str:
    """Its suffix or, where it has none, its name."""
    return suffix(path.lower().removesuffix(".gz")) or posixpath.basename(path)


def read_label_file(path: str, name: str = "", encoding: str | None = None) -> LabelFile:
    """Raises NotLabels for a file that holds no times at all, and InputError for faulty ones."""
    kind = format_of(path)
    if kind not in READERS:
        raise NotLabels(f"{printable(path)} is not a label file: those end in {' '.join(SUFFIXES)}")
    text, ending = read_text(path, encoding), _ENDINGS.search(path)
    tier = ending["tier"] if ending and kind in (".txt", ".lab", ".csv", ".tsv") else None
    try:
        tiers = READERS[kind](text, tier or kind[1:])
        if not tiers:
            raise NotLabels("it holds no labels")
    except InputError as error:
        raise type(error)(f"{printable(path)}: {error}") from None
    return LabelFile(path, name or posixpath.basename(path), tiers)
