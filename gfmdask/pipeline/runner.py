"""A whole run, from its arguments to its summary."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from distributed import Client
from rich.filesize import decimal

from gfmdask.errors import NoAudioError, SettingsError
from gfmdask.io.corpus import Entry, list_corpus
from gfmdask.io.settings_file import read_settings_file
from gfmdask.io.store.objects import PROGRESS
from gfmdask.io.store.plan import Recording
from gfmdask.io.store.writer import StoreWriter, claimed, holds_store
from gfmdask.io.urls import Location
from gfmdask.pipeline import planning, size, working
from gfmdask.pipeline.backlog import Backlog
from gfmdask.pipeline.crew import Crew, Hire
from gfmdask.pipeline.goal import Goal, decide
from gfmdask.pipeline.placement import place
from gfmdask.pipeline.watcher import Summary, Watcher
from gfmdask.settings.model import Request, merged

MOST_WORKERS = 1024


def run(
    corpus: Location | Iterable[Location],
    store: Location,
    *,
    client: Client | str | None = None,
    workers: int | None = None,
    config: Location | None = None,
    overwrite: bool = False,
    performance_report: Location | None = None,
    watcher: Watcher | None = None,
    **settings: Mapping[str, Any],
) -> Summary:
    """Analyse a corpus into a store, doing only what is missing, changed or failed.

    `client` is a Dask client or a scheduler's address; without one, `workers` local processes
    are started. `settings` are the tables of a settings file, and win over those in `config`:

        run("corpus", "corpus.zarr", gfm={"components": 20}, outputs={"tiers": ["speech"]})

    A recording that cannot be read fails alone, and the summary gives its reason.
    """
    changes = merged(read_settings_file(config) if config else {}, settings)
    outputs = Request.checked(changes).outputs
    changes.pop("outputs", None)
    hire = _checked_hire(client, workers, performance_report)
    watcher = watcher or Watcher()
    entries, absence = _list(corpus, may_be_gone=holds_store(store))
    with claimed(store) as writer, Crew(hire, writer, entries, watcher) as crew:
        writer.recover()
        goal = decide(writer, changes, outputs, overwrite)
        if absence:
            _require_no_audio(writer, goal, absence)
            watcher.note(f"Working from the store alone: {absence}")
        listed = planning.enrol(writer, crew, entries, goal)
        analysed_seconds = _bring_up_to_date(writer, crew, listed, watcher)
        recordings = list(writer.plan.recordings.values()) if absence else listed
        return _summary(writer.objects.url, recordings, analysed_seconds)


def _bring_up_to_date(
    store: StoreWriter, crew: Crew, listed: Sequence[Recording], watcher: Watcher
) -> float:
    plan = store.plan
    if not plan.discarded:  # Before old results are withheld for a stage that cannot fit.
        size.check_space(store, Backlog(store))
    store.objects.remove(PROGRESS)
    store.commit()
    planning.survey(store, crew, listed)
    place(plan)
    store.commit()
    backlog = Backlog(store)
    if plan.pending() or plan.vacated:
        watcher.note(f"Expected size of the store: {decimal(int(size.expected_bytes(plan)))}")
        size.check_space(store, backlog)
        crew.expect(backlog.seconds)
        working.Analysis(store, crew, listed, watcher).run()
        working.finalise(store, crew, watcher)
    return backlog.seconds


def _checked_hire(
    client: Client | str | None, workers: int | None, report: Location | None
) -> Hire:
    usable = isinstance(client, Client) and client.status == "running" and not client.asynchronous
    if not (usable or client is None or (isinstance(client, str) and client)):
        raise SettingsError(
            f"client = {client!r}: must be a scheduler's address, or a Dask Client that is open "
            "and not asynchronous, such as cluster.get_client()"
        )
    if workers is not None and client is not None:
        raise SettingsError("workers is the size of a local cluster, so it cannot go with another")
    if not (workers is None or (isinstance(workers, Integral) and 1 <= workers <= MOST_WORKERS)):
        raise SettingsError(f"workers = {workers!r}: must be an integer from 1 to {MOST_WORKERS}")
    if report is not None and not os.access(f"{Path(report).parent}/", os.W_OK):
        raise SettingsError(f"cannot write the performance report in {Path(report).parent}")
    return Hire(client, workers, None if report is None else Path(report))


def _list(
    corpus: Location | Iterable[Location], may_be_gone: bool
) -> tuple[list[Entry], NoAudioError | None]:
    try:
        return list_corpus(corpus), None
    except NoAudioError as error:
        if may_be_gone:
            return [], error
        raise


def _require_no_audio(store: StoreWriter, goal: Goal, absence: NoAudioError) -> None:
    """A corpus may be gone if there is work to do, and the store holds all that it needs."""
    pending = store.plan.pending()
    if goal.needs_all_audio or store.unread(pending) or not (goal.added or pending):
        raise absence


def _summary(url: str, recordings: Sequence[Recording], analysed_seconds: float) -> Summary:
    ok = [each for each in recordings if each.status == "ok"]
    return Summary(
        store=url,
        ok=len(ok),
        failed={each.id: each.message for each in recordings if each.status == "failed"},
        caveats={each.id: each.message for each in ok if each.message},
        seconds=sum(each.duration for each in ok),
        analysed_seconds=analysed_seconds,
    )
