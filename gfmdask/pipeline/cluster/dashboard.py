"""Each stage's progress through the whole corpus, for Dask's dashboard."""

from collections.abc import Mapping

from distributed import Client


class Dashboard:
    def __init__(self, client: Client) -> None:
        self._client = client

    def update(self, stages: Mapping[str, tuple[float, float]]) -> None:
        pass
