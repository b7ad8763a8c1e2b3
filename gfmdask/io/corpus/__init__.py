"""Find a corpus's recordings, in a folder or a manifest, without reading their audio."""

from gfmdask.io.corpus.entry import Entry, Source
from gfmdask.io.corpus.listing import list_corpus

__all__ = ["Entry", "Source", "list_corpus"]
