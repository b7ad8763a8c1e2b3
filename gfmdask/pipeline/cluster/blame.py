"""Find which recordings, if any, make a job go wrong."""

import functools
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from distributed import KilledWorker

from gfmdask.errors import AudioError
from gfmdask.io.store.plan import Recording
from gfmdask.pipeline.cluster.dispatch import DEATHS_BEFORE_SUSPICION, Dispatcher, outcome
from gfmdask.pipeline.jobs.job import Job

LONGEST_CONTROL_SECONDS = 600
FEWEST_TRIALS = 2  # A storm of pre-emptions may end just as a control starts.


class Fault(NamedTuple):
    job: Job
    recording: Recording
    reason: str


def culprits(dispatcher: Dispatcher, jobs: Iterable[Job]) -> list[Fault]:
    """Trials run one at a time, so a death points at one of them."""
    faults: list[Fault] = []
    for job in jobs:
        blamed = {each.recording.id for each in faults}
        if suspects := [each for each in job.recordings if each.id not in blamed]:
            faults += _search(dispatcher, job, suspects)
    return faults


def _search(dispatcher: Dispatcher, job: Job, suspects: list[Recording]) -> list[Fault]:
    trial = replace(job, recordings=suspects)
    if len(suspects) == 1:
        reason = _verdict(dispatcher, trial)
        return [Fault(job, suspects[0], reason)] if reason else []
    if _try(dispatcher, trial) is None:
        return []
    half = len(suspects) // 2
    return _search(dispatcher, job, suspects[:half]) + _search(dispatcher, job, suspects[half:])


def _verdict(dispatcher: Dispatcher, trial: Job) -> str | None:
    """Workers die of pre-emption too. So a death counts only if an idle task then outlives it."""
    deaths = trials = 0
    while deaths < DEATHS_BEFORE_SUSPICION or trials < FEWEST_TRIALS:
        started = time.monotonic()
        error = _try(dispatcher, trial)
        if error is None:
            return None
        if isinstance(error, AudioError):
            return str(error)
        if not isinstance(error, KilledWorker):
            return f"{trial.name} failed on it with {type(error).__name__}: {error}"
        lasted = min(time.monotonic() - started, LONGEST_CONTROL_SECONDS)
        control = dispatcher.submit("control", functools.partial(time.sleep, 2 * lasted))
        if isinstance(outcome(control), KilledWorker):
            return None
        deaths += error.allowed_failures + 1
        trials += 1
    return f"it killed {deaths} workers in {trial.name}, by a crash or for lack of memory"


def _try(dispatcher: Dispatcher, trial: Job) -> Exception | None:
    result = outcome(dispatcher.submit(f"trial_{trial.name}", trial.rehearse))
    return result if isinstance(result, Exception) else None
