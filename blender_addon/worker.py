"""The child process: jobs come in as lines of JSON, and progress and outcomes go out likewise.

It ends when its input is closed, even in mid-job, so that it never outlives its parent.
"""

import json
import os
import signal
import threading
from queue import SimpleQueue
from typing import Any, NoReturn

from ..core.errors import SolocapError
from ..core.records import from_plain, to_json
from .child import MARK
from .jobs import Job


def serve() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    events = os.fdopen(os.dup(1), "w", buffering=1)  # libraries are silenced on the original
    # Not on standard input itself: on Windows, loading a library hangs while a thread waits there.
    orders = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        for line in orders:
            requests.put(line)
        os._exit(0)

    def say(**event: Any) -> None:
        events.write(f"\n{MARK}{to_json(event)}\n")

    def progress(stage: str, share: float) -> None:
        say(stage=stage, share=share)

    from ..core import take_file
    from .backdrop import write_backdrop
    from .clip_job import run_job
    from .people import write_portraits
    from .pipeline import solved_again, write_take

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = json.loads(requests.get())
        job = from_plain(Job, request["job"])
        try:
            if request["task"] == "portraits":
                say(result=write_portraits(job.source, job.options.reading, job.output))
            elif request["task"] == "backdrop":
                say(result=write_backdrop(job, progress))
            elif request["task"] == "resolve":
                take = take_file.load(job.source.read_bytes())
                write_take(solved_again(take, job.options.settings), job.output)
                say(result=job.output)
            else:
                say(result=run_job(job, progress))
        except SolocapError as error:
            say(error=str(error))


if __name__ == "__main__":
    serve()
