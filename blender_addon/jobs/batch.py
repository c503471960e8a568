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
from .job import Job, Outcome

# Is told the job, the stage under way, and the share of the job that is done.
Progress = Callable[[Job, str, float], None]
_USUAL_WORKERS = 4  # at most: each may take a gigabyte
_CONNECT_S = 15
_NO_WORKERS_S = 20  # that a cluster has to start a worker, or to replace its last


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, here: bool, progress: Progress
) -> Iterator[Outcome]:
    """Yields each job's outcome as it ends. With `here`, a lone worker is this process."""
    check_range("the number of jobs", workers, (1, 256))
    if scheduler:
        return _on_cluster(jobs, scheduler)
    workers = min(workers or min(cores(), _USUAL_WORKERS), len(jobs))
    jobs = [replace(job, cores=max(cores() // workers, 1)) for job in jobs]
    if workers > 1 or not here:
        return _in_children(jobs, workers, progress)
    return (run_job(job, partial(progress, job)) for job in jobs)


def _outcome(child: Child, job: Job, progress: Progress) -> Outcome | None:
    """Returns the outcome, or None while the job is under way. A child that has died fails it."""
    try:
        result = child.poll(partial(progress, job))
    except SolocapError as error:
        return Outcome.failure(job, str(error))
    return result and from_plain(Outcome, result)


def _in_children(jobs: Sequence[Job], workers: int, progress: Progress) -> Iterator[Outcome]:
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
                if outcome := _outcome(child, job, progress):
                    if waiting and child.process.poll() is None:
                        start(child)
                    else:
                        child.close()
                        del running[child]
                    yield outcome
    finally:
        for child in running:
            child.close()


def _on_worker(job: Job) -> Outcome:
    """Runs a Dask task's job in a child process, because bpy needs a process's main thread."""
    child = kept_child(needs_blender=True)
    child.send("capture", job)
    while not (outcome := _outcome(child, job, lambda *_: None)):
        time.sleep(POLL_S)
    return outcome


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Outcome]:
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
                yield _from_cluster(run, runs.pop(run))
            time.sleep(0.2 * bool(runs))
            with suppress(OSError):  # a scheduler that has gone has no workers either
                staffed = time.monotonic() if client.nthreads() else staffed
        cause = (
            f"the scheduler at {address} has had no workers for {_NO_WORKERS_S} seconds; "
            f"start some with `dask worker {address}`"
        )
        if len(runs) == len(jobs):
            raise SolocapError(cause)
        yield from (Outcome.failure(job, f"{job.source}: {cause}") for job in runs.values())


def _from_cluster(run: Any, job: Job) -> Outcome:
    try:
        return replace(run.result(), source=job.source, output=job.output)
    except Exception as error:
        return Outcome.failure(job, f"{job.source}: the cluster lost it ({error!r:.200})")


def _from_anywhere(job: Job) -> Job:
    def absolute(record: object) -> dict:
        return {
            name: path.absolute() for name, path in vars(record).items() if isinstance(path, Path)
        }

    return replace(job, options=replace(job.options, **absolute(job.options)), **absolute(job))
