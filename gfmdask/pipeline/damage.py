"""Find the objects of a store that are missing or spoiled, and plan their repair."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gfmdask.analysis.schema import Variable
from gfmdask.errors import DamageError
from gfmdask.io.store import layout, metadata
from gfmdask.io.store.arrays import ArraySpec
from gfmdask.io.store.blocks import BlockCache, Span, split
from gfmdask.io.store.chunks import chunk_store
from gfmdask.io.store.format import DAMAGE, ROOT
from gfmdask.io.store.plan import Plan, Recording, Result
from gfmdask.io.store.staging import stage_from_tables, staged_key
from gfmdask.io.store.users_nodes import parents
from gfmdask.io.store.writer import StoreWriter
from gfmdask.pipeline.cluster.workers import Workers
from gfmdask.pipeline.finalising.tables import rows_in
from gfmdask.pipeline.jobs.check import Check, Expected
from gfmdask.pipeline.jobs.job import Target
from gfmdask.stages.registry import STAGES

OBJECTS_A_JOB = 64
FEWEST_JOBS = 16  # So that workers share a small store too.
LOST = {
    "built-in": "its results were damaged, and need its audio to be redone",
    "user": "its results were damaged, and need its audio and --stage to be redone",
    "import": "its labels were damaged; import them again",
}

Holdings = dict[Expected, list[Recording]]
"""The objects that a store should hold, each with the recordings whose results are in it."""


@dataclass(frozen=True)
class Damage:
    key: str
    """The object's path in the store."""
    fault: str
    stage: str
    """Empty for metadata and the table `recordings`, which the plan gives again."""
    recordings: list[str]


def holdings(store: StoreWriter) -> Holdings:
    plan = store.plan
    found: Holdings = {each: [] for each in _derived(plan)}
    for name, schema in plan.stages.items():
        holders = [each for each in plan.recordings.values() if each.has(name)]
        if frames := schema.frames:
            spans = [each.spans[frames.axis] for each in holders]
            found |= _blocks(name, layout.frame_arrays(frames, plan.settings), holders, spans)
        joined = [each for each in holders if each.results[name].segment_start >= 0]
        for table, specs in layout.table_arrays(schema).items():
            found |= _blocks(
                name, specs, joined, [rows_in(table, each.results[name]) for each in joined]
            )
        if schema.tier and store.format_version > 1:
            found |= _staged(plan, name)
    return found


def find_damage(store: StoreWriter, workers: Workers, expected: Holdings) -> dict[Expected, Damage]:
    target, faults, every = Target.of(store), dict[str, str](), list(expected)
    size = max(1, min(OBJECTS_A_JOB, len(every) // FEWEST_JOBS))
    jobs = [Check(target, [], every[at : at + size]) for at in range(0, len(every), size)]
    workers.run_all("Verifying", jobs, faults.update)
    return {
        each: Damage(each.key, faults[each.key], each.stage, [one.id for one in hit])
        for each, hit in expected.items()
        if each.key in faults
    }


def leave_note(store: StoreWriter, keys: Collection[str]) -> None:
    store.objects.write(DAMAGE, json.dumps(sorted(keys)).encode())


def repair_noted(store: StoreWriter, workers: Workers) -> None:
    """Look again at what `verify` found, since the user may have put it back from a copy."""
    if noted := set(json.loads(store.objects.read(DAMAGE) or b"[]")):
        repair(store, workers, {k: each for k, each in holdings(store).items() if k.key in noted})
        store.objects.write(DAMAGE, b"[]")
        store.objects.tidy_away(DAMAGE)


def protect_imports(store: StoreWriter, workers: Workers) -> None:
    """Before rows move in the tables, which may hold the only whole copy of a user's labels."""
    for tier in store.plan.tiers:
        if store.plan.stages[tier].origin == "import":
            repair(store, workers, _staged(store.plan, tier))


def repair(store: StoreWriter, workers: Workers, expected: Holdings) -> bool:
    """Withdraw the results that are damaged, so that they are redone. Say whether any were."""
    plan = store.plan
    damaged = [each for each in find_damage(store, workers, expected) if each.stage]
    # Staged rows come first, as they can be saved from the tables only while those are in place.
    for each in sorted(damaged, key=lambda each: each.spec is not None):
        hit = [one for one in expected[each] if one.has(each.stage)]
        if each.spec and plan.stages[each.stage].tier:
            for recording in hit:
                plan.unjoin(recording, each.stage)
        elif each.spec or not _restaged(store, each, hit):
            for recording in hit:
                _lose(plan, recording, each.stage)
    if damaged:
        store.begin()
    return bool(damaged)


def _lose(plan: Plan, recording: Recording, stage: str) -> None:
    origin, version = plan.stages[stage].origin, recording.results[stage].version
    plan.withdraw(recording, [stage])
    plan.record(stage, {recording.id: Result(version, LOST[origin])})
    if origin == "built-in" and stage not in STAGES:  # No version makes it or reads it any more.
        del recording.results[stage]


def _restaged(store: StoreWriter, staged: Expected, recordings: list[Recording]) -> bool:
    schema, chunks = store.plan.stages[staged.stage], chunk_store(store.objects)
    results = {each.id: each.results[staged.stage] for each in recordings}
    specs = layout.stage_arrays(schema, store.plan.settings)
    if any(each.segment_start < 0 for each in results.values()):
        return False
    try:
        tables = {spec.path: BlockCache(spec.open(chunks)) for spec in specs}
        stage_from_tables(store.objects, schema, staged.number, results, tables)
    except DamageError:
        return False
    return True


def _staged(plan: Plan, tier: str) -> Holdings:
    found: Holdings = defaultdict(list)
    for recording in plan.recordings.values():
        if recording.has(tier):
            file = recording.results[tier].file
            found[Expected(staged_key(plan.stages[tier], file), tier, None, file)].append(recording)
    return found


def _blocks(
    stage: str, specs: list[ArraySpec], recordings: list[Recording], spans: list[Span]
) -> Holdings:
    inside = defaultdict(list)
    for recording, span in zip(recordings, spans, strict=True):
        for number, _ in split(*span, specs[0].block) if span.size else ():
            inside[number].append(recording)
    return {
        Expected(spec.chunk_key(number), stage, spec, number): hit
        for spec in specs
        for number, hit in sorted(inside.items())
    }


def _derived(plan: Plan) -> Iterator[Expected]:
    """The objects that every run writes again from the plan, if they differ."""
    groups = {group for path in plan.arrays for group in parents(path)}
    yield from (
        Expected(f"{path}/{ROOT}".lstrip("/")) for path in sorted({"", *groups, *plan.arrays})
    )
    for path, dtype in plan.arrays.items():
        group, _, name = path.partition("/")
        if group == "recordings":
            spec = ArraySpec(group, Variable(name, ("recording",), dtype, "1", ""), (), plan.page)
            pages = range(-(-len(plan.recordings) // plan.page))
            yield from (Expected(spec.chunk_key(number), "", spec, number) for number in pages)
    if "spectrogram" in plan.stages:
        spec = metadata.frequency_spec(plan)
        yield Expected(spec.chunk_key(0), "", spec, 0)
