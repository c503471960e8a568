"""Runs jobs: here, in worker processes, or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import SolocapError
from ...core.settings import check_range
from ...core.storage.records import from_plain
from .child import POLL_S, Child, kept_child
from .clip import run_job
from .job import Job, Options, Outcome

# Is told the job, the stage under way, and the share of the job that is done.
Progress = Callable[[Job, str, float], None]
Finished = tuple[Job, list[Outcome]]  # an outcome for each performer
_USUAL_WORKERS = 4  # at most: each may take a gigabyte
_CONNECT_S = 15
_NO_WORKERS_S = 20  # that a cluster has to start a worker, or to replace its last


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, here: bool, progress: Progress
) -> Iterator[Finished]:
    """Yields each job and its outcomes as it ends. With `here`, a lone worker is this process."""
    check_range("the number of jobs", workers, (1, 256))
    if scheduler:
        return _on_cluster(jobs, scheduler)
    workers = min(workers or min(cores(), _USUAL_WORKERS), len(jobs))
    jobs = [replace(job, cores=max(cores() // workers, 1)) for job in jobs]
    if workers > 1 or not here:
        return _in_children(jobs, workers, progress)
    return ((job, run_job(job, partial(progress, job))) for job in jobs)


def _outcomes(child: Child, job: Job, progress: Progress) -> list[Outcome]:
    """Returns the outcomes, or none while the job is under way. A child that has died fails it."""
    try:
        result = child.poll(partial(progress, job))
    except SolocapError as error:
        return [Outcome.failure(job, str(error))]
    return [from_plain(Outcome, each) for each in result or ()]


def _in_children(jobs: Sequence[Job], workers: int, progress: Progress) -> Iterator[Finished]:
    """Runs the jobs in a pool of worker processes, and replaces any that dies."""
    waiting = deque(jobs)
    running: dict[Child, Job] = {}

    def start(child: Child) -> None:
        running[child] = waiting.popleft()
        child.send("capture", running[child])

    try:
        while waiting or running:
            while waiting and len(running) < workers:
                start(Child(waiting[0].needs_blender))
            time.sleep(POLL_S)
            for child, job in list(running.items()):
                if outcomes := _outcomes(child, job, progress):
                    if waiting and child.process.poll() is None:
                        start(child)
                    else:
                        child.close()
                        del running[child]
                    yield job, outcomes
    finally:
        for child in running:
            child.close()


def _on_worker(job: Job) -> list[Outcome]:
    """Runs a Dask task's job in a child process, because bpy needs a process's main thread."""
    child = kept_child(needs_blender=True)
    child.send("capture", job)
    while not (outcomes := _outcomes(child, job, lambda *_: None)):
        time.sleep(POLL_S)
    return outcomes


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Finished]:
    try:
        import distributed
    except ImportError as error:
        raise SolocapError("a cluster needs Dask: install with the extra [cluster]") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SolocapError(f"the scheduler at {address} does not answer") from error
    with client:
        runs = {client.submit(_on_worker, _from_anywhere(job), pure=False): job for job in jobs}
        staffed = time.monotonic()
        while runs and time.monotonic() - staffed < _NO_WORKERS_S:
            for run in [run for run in runs if run.done()]:
                yield (job := runs.pop(run)), _from_cluster(run, job)
            time.sleep(0.2 * bool(runs))
            with suppress(OSError):  # a scheduler that has gone has no workers either
                staffed = time.monotonic() if client.nthreads() else staffed
        cause = (
            f"the scheduler at {address} has had no workers for {_NO_WORKERS_S} seconds; "
            f"start some with `dask worker {address}`"
        )
        if len(runs) == len(jobs):
            raise SolocapError(cause)
        for job in runs.values():
            yield job, [Outcome.failure(job, f"{job.source}: {cause}")]


def _from_cluster(run: Any, job: Job) -> list[Outcome]:
    try:
        outcomes = run.result()
    except Exception as error:
        return [Outcome.failure(job, f"{job.source}: the cluster lost it ({error!r:.200})")]
    return [
        replace(each, source=job.source, output=job.output.with_name(each.output.name))
        for each in outcomes
    ]


def _from_anywhere(job: Job) -> Job:
    def absolute(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(absolute, value))
        if isinstance(value, Job | Options):
            return replace(value, **{name: absolute(each) for name, each in vars(value).items()})
        return value.absolute() if isinstance(value, Path) else value

    return absolute(job)
