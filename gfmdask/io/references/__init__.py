"""Read people's label files, and match them to a store's recordings."""

from gfmdask.io.references.files import read_label_file
from gfmdask.io.references.matching import Reference, read_reference
from gfmdask.io.references.track import Track

__all__ = ["Reference", "Track", "read_label_file", "read_reference"]
