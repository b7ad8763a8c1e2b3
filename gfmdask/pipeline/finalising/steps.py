"""End a run, an import or a removal with a store that depends on its contents alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gfmdask.analysis.schema import Axis, Schema
from gfmdask.io.store import layout
from gfmdask.io.store.blocks import Span
from gfmdask.io.store.plan import Plan, Recording
from gfmdask.io.store.staging import staged_files
from gfmdask.io.store.writer import StoreWriter, trim
from gfmdask.pipeline.cluster.workers import Workers
from gfmdask.pipeline.damage import protect_imports
from gfmdask.pipeline.finalising.tables import TierLayout
from gfmdask.pipeline.jobs.erase import Erase, Prune
from gfmdask.pipeline.jobs.job import Job, Target


def finalise(store: StoreWriter, workers: Workers, finished: Iterable[Recording]) -> None:
    """Sort the tables, erase what no recording owns, and show the `finished` recordings."""
    protect_imports(store, workers)
    plan, target = store.plan, Target.of(store)
    tables = [TierLayout(plan, tier) for tier in plan.tiers]
    for table in tables:
        table.sort()
    if sum(table.withdraw() for table in tables):
        store.commit()
    workers.run_all("Joining tables", [job for table in tables for job in table.jobs(target)])
    for table in tables:
        table.adopt()
    workers.run_all("Erasing", [*_erase_jobs(plan, target), *_prune_jobs(store, target)])
    for recording in plan.recordings.values():
        recording.moving = False
    for recording in finished:
        recording.show()
    for name in plan.removing:
        plan.recordings.pop(name, None)
    untidy = [tier for tier in plan.untidy if tier in plan.stages]
    _trim_tables(store, untidy)
    plan.vacated, plan.untidy, plan.removing = [], [], []
    store.end()


def add_columns(store: StoreWriter, workers: Workers, schemas: Mapping[str, Schema]) -> None:
    """Write the columns that a tier's new version adds, blank, before readers learn of them."""
    plan = store.plan

    def names(schema: Schema) -> set[str]:
        return {spec.path for spec in layout.stage_arrays(schema, plan.settings)}

    grown = [
        tier
        for tier in plan.tiers
        if tier in schemas and names(schemas[tier]) - names(plan.stages[tier])
    ]
    if grown:
        plan.stages |= {tier: replace(plan.stages[tier], tier=schemas[tier].tier) for tier in grown}
        store.check_names()
        target = Target.of(store)
        jobs = [
            job for tier in grown for job in TierLayout(plan, tier).jobs(target, everything=True)
        ]
        workers.run_all("Adding columns", jobs)


def _erase_jobs(plan: Plan, target: Target) -> Iterator[Job]:
    vacated: dict[int, list[dict[Axis, Span]]] = defaultdict(list)
    for number, spans in plan.vacated:
        vacated[number].append(spans)
    partitions = plan.partitions() if vacated else {}
    for number, spans_vacated in vacated.items():
        for name, schema in plan.stages.items():
            if schema.frames:
                yield Erase(target, [], name, spans_vacated, partitions.get(number, []))


def _prune_jobs(store: StoreWriter, target: Target) -> Iterator[Job]:
    """For the staged files that may hold the rows of recordings which have left them."""
    plan, vacated = store.plan, {number for number, _ in store.plan.vacated}
    for tier in plan.tiers:
        schema, owners = plan.stages[tier], defaultdict(list)
        is_import = schema.origin == "import"
        if not (tier in plan.untidy or plan.removing if is_import else vacated):
            continue
        for recording in plan.recordings.values():
            if recording.has(tier):
                owners[recording.results[tier].file].append(recording.id)
        for file in staged_files(store.objects, schema):
            if is_import or file in vacated:
                yield Prune(target, [], tier, file, owners[file])


def _trim_tables(store: StoreWriter, tiers: list[str]) -> None:
    for tier in tiers:
        lengths = store.plan.table_lengths(tier)
        for table, specs in layout.table_arrays(store.plan.stages[tier]).items():
            for spec in specs:
                trim(store.objects, spec.path, -(-lengths[table] // spec.block))
