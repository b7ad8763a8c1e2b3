"""The entries that a run takes from a corpus, whose audio may be gone."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import xxhash

from gfmdask.errors import InputError, NoAudioError
from gfmdask.io.corpus import Entry, list_corpus
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.urls import Location
from gfmdask.pipeline.planning.goal import Goal


@dataclass(frozen=True)
class Corpus:
    entries: list[Entry]
    absence: NoAudioError | None = None

    @classmethod
    def listed(
        cls,
        corpus: Location | Iterable[Location],
        may_be_gone: bool,
        encoding: str | None,
        id_prefix: str,
    ) -> Self:
        if not isinstance(corpus, str | bytes | os.PathLike | Iterable):
            raise InputError(f"the corpus must be a path, a URL or a list of them, not {corpus!r}")
        try:
            return cls(list_corpus(corpus, encoding=encoding, prefix=id_prefix))
        except NoAudioError as error:
            if may_be_gone:
                return cls([], error)
            raise

    @property
    def is_gone(self) -> bool:
        return bool(self.absence or (self.entries and all(each.problem for each in self.entries)))

    def in_shard(self, shard: tuple[int, int] | None) -> Self:
        """A recording's own name says its shard, so it stays there as the corpus grows."""
        if shard is None:
            return self
        part, parts = shard

        def is_inside(entry: Entry) -> bool:
            return (
                xxhash.xxh3_64_intdigest((entry.long_id or entry.id).encode()) % parts == part - 1
            )

        return replace(self, entries=list(filter(is_inside, self.entries)))

    def check_absence(self, plan: Plan, goal: Goal, listed: Sequence[Recording]) -> str:
        """Refuse a corpus that is gone, unless the store alone serves some work. Give a note."""
        unreadable = len(self.entries) - len(listed)
        first = next((each for each in self.entries if each.problem), None)
        example = f", such as {first.id!r}: {first.problem}" if first else ""
        if listed or not (self.absence or self.entries):
            text = f"The audio of {unreadable:,} recording(s) cannot be read now{example}."
            return f"{text} Their results stay." if unreadable > 0 else ""
        absence = self.absence or NoAudioError(f"none of the corpus's audio can be read{example}")
        goal.recipe.with_audio = set()
        recordings = plan.recordings.values()
        unread = any(not each.results and not each.error for each in recordings)
        has_work = plan.is_unfinished() or goal.discarded or any(map(goal.recipe.due, recordings))
        if unread or not has_work:
            raise absence
        return f"Working from the store alone: {absence}"
