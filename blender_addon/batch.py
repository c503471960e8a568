"""Runs jobs: here, in worker processes, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..core.errors import SolocapError
from ..core.records import to_json
from ..core.settings import check_range
from .child import Child
from .jobs import Job, Outcome
from .receipts import making

# Is told the job, the stage under way, and the share of the job that is done.
Progress = Callable[[Job, str, float], None]
REPORT_VERSION, REPORT_RECIPE = 1, "report"
_USUAL_WORKERS = 4  # at most: each may take a gigabyte
_CONNECT_S = 15
_own = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, here: bool, progress: Progress
) -> Iterator[Outcome]:
    """Outcomes as they come. With `here`, a lone worker is this process and its scene."""
    check_range("the number of jobs", workers, (1, 256))
    if scheduler:
        return _on_cluster(jobs, scheduler)
    workers = min(workers or min(cores(), _USUAL_WORKERS), len(jobs))
    jobs = [replace(job, cores=max(cores() // workers, 1)) for job in jobs]
    if workers > 1 or not here:
        return _in_children(jobs, workers, progress)
    from .clip_job import run_job

    return (run_job(job, partial(progress, job)) for job in jobs)


def _in_own_child(
    job: Job, progress: Callable[[str, float], None], children: list[Child]
) -> Outcome:
    """Each thread keeps one child, and replaces it if it has died."""
    if not (child := getattr(_own, "child", None)) or child.process.poll() is not None:
        child = _own.child = Child(needs_blender=True)
        children.append(child)
    return child.run(job, progress)


def _in_children(jobs: Sequence[Job], workers: int, progress: Progress) -> Iterator[Outcome]:
    children: list[Child] = []
    pool = ThreadPoolExecutor(workers)
    try:
        runs = [pool.submit(_in_own_child, job, partial(progress, job), children) for job in jobs]
        yield from (run.result() for run in as_completed(runs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.process.kill()
        pool.shutdown()
        for child in children:
            child.close()


def _on_worker(job: Job) -> Outcome:
    """bpy wants a process's main thread, which a Dask task does not have."""
    return _in_own_child(job, lambda *_: None, [])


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
        for run in distributed.as_completed(runs, loop=client.loop):
            job = runs[run]
            try:
                yield replace(run.result(), source=job.source, output=job.output)
            except Exception as error:
                yield Outcome(
                    job.source,
                    job.output,
                    "failed",
                    f"{job.source}: the cluster lost it ({error!r:.200})",
                )


def _from_anywhere(job: Job) -> Job:
    def absolute(record: object) -> dict:
        return {
            name: path.absolute() for name, path in vars(record).items() if isinstance(path, Path)
        }

    return replace(job, options=replace(job.options, **absolute(job.options)), **absolute(job))


def write_report(outcomes: Sequence[Outcome], path: Path, overwrite: bool) -> None:
    """An earlier report is replaced freely, so that the same command can be run again."""
    clips = sorted(outcomes, key=lambda outcome: (-outcome.trouble, outcome.source))
    with making(path, REPORT_RECIPE, overwrite) as written:
        written.write_text(to_json({"version": REPORT_VERSION, "clips": clips}, indent=2) + "\n")
