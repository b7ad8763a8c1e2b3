"""Read and write people's label files, and match them to a store's recordings."""

from gfmdask.io.references.files import read_label_file
from gfmdask.io.references.labels import Labels
from gfmdask.io.references.matching import Reference, read_reference
from gfmdask.io.references.stored import reference_for, stored_labels, stored_reference

__all__ = [
    "Labels",
    "Reference",
    "read_label_file",
    "read_reference",
    "reference_for",
    "stored_labels",
    "stored_reference",
]
