"""The child process: jobs come in as lines of JSON, and progress and outcomes go out likewise.

It ends when its input is closed, even in mid-job, so that it never outlives its parent.
"""

import json
import os
import shutil
import signal
import sys
import threading
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn

from ...core.errors import SolocapError
from ...core.storage.records import from_plain, to_json
from ..system import cleanup
from ..system.libraries import load_runtime
from .child import FOLDER_VARIABLE, MARK
from .job import Job, Progress, explaining


def serve() -> NoReturn:
    load_runtime()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    if folder := os.environ.get(FOLDER_VARIABLE):  # a parent that was killed cannot remove it
        cleanup.register(partial(shutil.rmtree, folder, ignore_errors=True))
    for stream in (sys.stdout, sys.stderr):  # the parent quotes their last line
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    events = os.fdopen(os.dup(1), "w", buffering=1)  # libraries are silenced on the original
    # Not on standard input itself: on Windows, loading a library hangs while a thread waits there.
    orders = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        for line in orders:
            requests.put(line)
        cleanup.clean_up()
        os._exit(0)

    def say(**event: Any) -> None:
        events.write(f"\n{MARK}{to_json(event)}\n")

    def progress(stage: str, share: float) -> None:
        say(stage=stage, share=share)

    threading.Thread(target=listen, daemon=True).start()
    with cleanup.handling_signals():
        while True:
            request = json.loads(requests.get())
            job = from_plain(Job, request["job"])
            try:
                with explaining(job.source):
                    say(result=perform(request["task"], job, progress))
            except SolocapError as error:
                say(error=str(error))


def perform(task: str, job: Job, progress: Progress) -> Any:
    """Does a task in this process, and loads only the libraries that it needs.

    "capture" is a clip's whole job. The others write `job.output`, or files named after it: the
    "takes" of the source's performers, the take after a "resolve", `job.take` after "add_views",
    it and the source after a "swap", "portraits" of the source's people, or a "preview" or
    "backdrop" of `job.take`.
    """
    if task == "capture":
        from .clip import run_job

        return run_job(job, progress)
    if task == "portraits":
        from .previews import write_portraits

        return write_portraits(job.source, job.options.reading, job.output)
    if task == "backdrop":
        from .previews import write_backdrop

        return write_backdrop(job, progress)

    from . import pipeline

    if task == "preview" and job.take:
        from .previews import write_preview

        write_preview(pipeline.read_take(job.take), job.source, job.options.reading.fps, job.output)
        return job.output
    takes = pipeline.TASKS[task](job, progress)
    paths = [job.output.with_stem(f"{job.output.stem}{at}") for at in range(len(takes))]
    for take, path in zip(takes, paths):
        pipeline.write_take(take, path)
    return paths
