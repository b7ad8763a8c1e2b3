"""What the tests of reading a store share."""

import contextlib

import pandas as pd
import xarray as xr
from click.testing import CliRunner
from zarr.storage import LocalStore

from gfmdask.cli.main import main
from gfmdask.stages.registry import TIERS

AWKWARD_IDS = [
    *("a", "a-b", "a b", "a%20b", "a+", "A", "día/名前", "007", "tab\there", "two\nlines"),
    *('say "x", y;z', "=1+1", "'=1+1", "-x", "@y", "../up", "/etc/root", "x/../../y", ".", "x/"),
    *("back\\slash", "<script>document.title='hacked'</script>", "$x^$", "é" * 200),
]


def command(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def stored_segments(store, tiers=TIERS):
    """By xarray alone, in order of id, tier and time."""
    with xr.open_datatree(store, engine="zarr") as tree:
        ids = tree["recordings"]["recording"].values.astype(object)
        rows = []
        for name in sorted(ids[tree["recordings"]["status"].values == "ok"]):
            index = tree["recordings"].dataset.isel(recording=list(ids).index(name))
            for tier in (each for each in tiers if each in tree["segments"]):
                first = int(index[f"{tier}_segment_start"])
                own = slice(first, first + int(index[f"{tier}_segment_count"]))
                table = tree[f"segments/{tier}"]
                columns = (table[key].load().values[own] for key in ("start", "end", "label"))
                rows += [(name, tier, *row) for row in zip(*columns, strict=True)]
    return pd.DataFrame(rows, columns=["recording", "tier", "start", "end", "label"])


def rows_of(frame):
    return list(frame.itertuples(index=False, name=None))


@contextlib.contextmanager
def chunks_read(monkeypatch):
    """The keys of the chunks, outside `recordings`, that are read within the block."""
    keys, get = set(), LocalStore.get

    async def noting(self, key, *arguments, **options):
        if "/c/" in key and not key.startswith("recordings/"):
            keys.add(key)
        return await get(self, key, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "get", noting)
        yield keys
