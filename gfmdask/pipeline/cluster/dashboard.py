"""Each stage's progress through the whole corpus, as a bar on Dask's dashboard."""

import itertools
import uuid
from collections.abc import Mapping

from distributed import Client, Future

STEPS = 100


class Dashboard:
    """The dashboard counts only tasks, and a run submits its jobs a few at a time.

    So a stage gets a hundred empty tasks that wait, and each percent swaps one for one that ends.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        never = {"a resource that no worker has": 1}
        self._never = client.submit(int, key=self._keys("run", 1)[0], resources=never)
        self._waiting: dict[str, list[Future]] = {}
        self._ended: list[Future] = []

    def update(self, shares: Mapping[str, float]) -> None:
        """`shares` says how much of each stage is done, from 0 to 1."""
        for stage, share in shares.items():
            name = f"{stage}_percent"
            if stage not in self._waiting:
                self._waiting[stage] = self._submit(name, [self._never] * STEPS)
            waiting, left = self._waiting[stage], STEPS - int(STEPS * share)
            if len(waiting) > left:
                self._ended += self._submit(name, [0] * (len(waiting) - left))
                del waiting[left:]

    def close(self) -> None:
        for future in itertools.chain([self._never], self._ended, *self._waiting.values()):
            future.release()

    def _submit(self, name: str, arguments: list) -> list[Future]:
        return self._client.map(int, arguments, key=self._keys(name, len(arguments)), priority=1)

    def _keys(self, name: str, count: int) -> list[str]:
        return [f"{name}-{uuid.uuid4().hex}" for _ in range(count)]
