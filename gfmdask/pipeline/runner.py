"""A whole run, from its arguments to its summary: plan, execute, finalise."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from distributed import Client
from rich.filesize import decimal

from gfmdask.errors import DamageError
from gfmdask.io.settings_file import read_settings_file
from gfmdask.io.store.objects import Objects
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.recordings import message
from gfmdask.io.store.writer import DryWriter, StoreWriter, claimed, holds_store
from gfmdask.io.urls import Location
from gfmdask.pipeline import damage
from gfmdask.pipeline.cluster.workers import Cluster, Workers
from gfmdask.pipeline.executing.backlog import Backlog
from gfmdask.pipeline.executing.steps import Execution
from gfmdask.pipeline.finalising.steps import add_columns, finalise
from gfmdask.pipeline.planning import redo, size
from gfmdask.pipeline.planning import steps as planning
from gfmdask.pipeline.planning.corpus import Corpus
from gfmdask.pipeline.planning.goal import Goal, decide
from gfmdask.pipeline.planning.recipe import Recipe
from gfmdask.pipeline.planning.request import Request
from gfmdask.pipeline.watcher import Summary, Watcher
from gfmdask.stages.settings import merged
from gfmdask.stages.stage import Stage


def run(
    corpus: Location | Iterable[Location],
    store: Location,
    *,
    client: Client | str | None = None,
    workers: int | None = None,
    config: Location | None = None,
    stages: Stage | str | Iterable[Stage | str] = (),
    shard: str | None = None,
    id_prefix: str = "",
    encoding: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    performance_report: Location | None = None,
    watcher: Watcher | None = None,
    **settings: Mapping[str, Any],
) -> Summary:
    """Analyse a corpus into a store, doing only what is missing, changed, damaged or failed.

    `client` is a Dask client or a scheduler's address; without one, `workers` local processes
    are started. `settings` are the tables of a settings file, and win over those in `config`:

        run("corpus", "corpus.zarr", gfm={"components": 20}, outputs={"tiers": ["speech"]})

    `stages` are your own (see `stage`). `shard`, such as "3/8", takes a fixed part of the corpus.
    `id_prefix` goes before each id. `encoding` is that of a manifest that is not in Unicode.
    `overwrite` redoes the results of other settings and of older versions. `dry_run` changes
    nothing, and says what would be done. `performance_report` names an HTML file for Dask's record
    of the run. A `watcher` is told of its progress; the command shows its bars through one.

    A recording that cannot be read fails alone, and the summary gives its reason.
    """
    tables = merged(read_settings_file(config, encoding) if config else {}, settings)
    request = Request.checked(tables, stages, shard, overwrite)
    cluster, watcher = Cluster.checked(client, workers, performance_report), watcher or Watcher()
    listing = Corpus.listed(corpus, holds_store(store), encoding, id_prefix)
    with contextlib.ExitStack() as stack:
        writer = DryWriter(Objects(store)) if dry_run else stack.enter_context(claimed(store))
        goal = decide(writer.plan, request)
        listing = listing.in_shard(goal.shard)
        pool = stack.enter_context(Workers(cluster, writer, watcher, listing.entries))
        if not dry_run:
            writer.recover()
            damage.repair_noted(writer, pool)
            staying = {k: each for k, each in goal.stages.items() if k not in goal.discarded}
            add_columns(writer, pool, staying)
        listed, backlog = _plan(writer, pool, listing, goal, overwrite, watcher)
        work = _work(writer.plan, goal, backlog)
        if not dry_run and (backlog.partitions or writer.plan.is_unfinished()):
            _execute_and_finalise(writer, pool, goal.recipe, backlog, watcher)
        elif not dry_run:
            writer.commit()
        return _summary(writer, goal.recipe, listed, work)


def _plan(
    store: StoreWriter,
    workers: Workers,
    corpus: Corpus,
    goal: Goal,
    overwrite: bool,
    watcher: Watcher,
) -> tuple[Sequence[Recording], Backlog]:
    plan = store.plan
    is_new_stage = goal.stages.keys() - plan.stages.keys() and plan.partition_count
    listed = planning.take_in(store, workers, corpus.entries, goal, overwrite)
    if note := corpus.check_absence(plan, goal, listed):
        watcher.note(note)
    if plan.obsolete:
        store.check_deleting()
    elif is_new_stage:  # Before the store remembers a stage that cannot fit.
        size.check_space(store, Backlog(plan, goal.recipe).stage_seconds)
    if any(not each.survey and not each.error for each in listed):
        store.commit()  # So that `info` counts them while they are surveyed.
    planning.survey_and_place(store, workers, listed)
    if not listed and corpus.is_gone:
        listed = list(plan.recordings.values())
    return listed, Backlog(plan, goal.recipe)


def _execute_and_finalise(
    store: StoreWriter, workers: Workers, recipe: Recipe, backlog: Backlog, watcher: Watcher
) -> None:
    plan = store.plan
    store.begin()
    watcher.note(f"Expected size of the store: {decimal(int(size.expected_bytes(plan)))}")
    size.check_space(store, backlog.stage_seconds)
    workers.expect(backlog.seconds)
    while True:
        try:
            Execution(store, workers, recipe, watcher).run(backlog)
            finalise(store, workers, (each for each in plan.recordings.values() if each.spans))
            return
        except DamageError as error:
            watcher.note(
                f"The store is damaged in {error.key}. Verifying it, to redo all that is hit."
            )
            if not damage.repair(store, workers, damage.holdings(store)):
                raise
            redo.redo_what_can_be(plan, recipe, overwrite=False)
            store.commit()
            backlog = Backlog(plan, recipe)


def _work(plan: Plan, goal: Goal, backlog: Backlog) -> Summary:
    """What is to be done, before any of it is."""
    seconds = dict(backlog.stage_seconds)
    added, hours = int(size.added_bytes(plan, seconds)), backlog.core_seconds / 3600
    return Summary("", 0, {}, {}, 0, backlog.seconds, seconds, added, hours, goal.discarded)


def _summary(
    store: StoreWriter, recipe: Recipe, listed: Sequence[Recording], work: Summary
) -> Summary:
    plan = store.plan
    ok = [each for each in listed if each.status == "ok"]
    shown = [each for each in plan.recordings.values() if each.shown]
    older = Counter(name for each in shown for name in redo.older_stages(recipe, each))
    older["decoding"] = sum(map(redo.was_decoded_the_old_way, shown))
    expected = {
        name for name, each in plan.stages.items() if name in recipe.stages or each.origin == "user"
    }
    lacking = Counter(
        name for each in shown for name in expected.difference(each.results, recipe.due(each))
    )
    return replace(
        work,
        store=store.objects.url,
        ok=len(ok),
        failed={each.id: each.failure for each in listed if each.status == "failed"},
        caveats={each.id: text for each in ok if (text := message(each))},
        seconds=sum(each.duration for each in ok),
        older=dict(+older),
        lacking=dict(sorted(lacking.items())),
    )
