"""The store's format version, and where it keeps what is not an array."""

import re

from gfmdask.errors import StoreError

FORMAT_VERSION = 2

ROOT = "zarr.json"
# Zarr never looks beneath an array, so its readers neither list these objects nor warn of them.
LEDGER = "recordings/status/ledger"
PLAN = f"{LEDGER}/plan.jsonl.gz"
JOURNAL = f"{LEDGER}/journal"
STAGED_ROWS = f"{LEDGER}/rows"
RUNNING = f"{LEDGER}/running.txt"
DAMAGE = f"{LEDGER}/damage.json"
FROM_MANIFEST = "The manifest's column"
"""How the description of such a column of `recordings` begins."""
OLD_LABELS = "labels_older_than_audio"
"""The kind of caveat of a recording whose audio has changed since labels were imported."""


def column_name(heading: str) -> str:
    """The name in `recordings` of a manifest's column, unless that is taken."""
    return re.sub(r"\W", "_", heading).strip("_")[:60]


def check_format(version: int, url: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{url} has format version {version}, and this gfmdask reads up to version "
            f"{FORMAT_VERSION}. Upgrade gfmdask to open it."
        )
