"""A batch of 50 clips, unbroken, and then killed twice and resumed."""

import shutil
import subprocess
import time
from collections.abc import Iterator

from solocap.blender_addon.cli.arguments import DEMO_CLIP
from solocap.blender_addon.footage.readers.video import Video, write_video

from .bench import Bench, table
from .timing import SOLOCAP

_CLIPS, _FRAMES, _KILLED_AT = 50, 30, (12, 31)


def report(bench: Bench) -> Iterator[str]:
    shutil.rmtree(folder := bench.work / "batch", ignore_errors=True)
    images = [frame.image() for frame in Video(DEMO_CLIP).frames()]
    for clip in range(_CLIPS):
        write_video(images[clip : clip + _FRAMES], 30, folder / "clips" / f"{clip}.mp4")

    rows, files = {}, []
    for name, kills in (("unbroken", ()), ("killed twice", _KILLED_AT)):
        # An FBX holds the time of its making, so BVH files are compared.
        command = [
            SOLOCAP,
            "capture",
            folder / "clips",
            "-o",
            folder / name,
            "--format=bvh",
            "--keep-takes",
        ]
        started = time.perf_counter()
        for made in kills:
            process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
            while len(list((folder / name).glob("*.bvh"))) < made and process.poll() is None:
                time.sleep(0.05)
            process.kill()
            process.wait()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        files.append(
            {path.name: path.is_file() and path.read_bytes() for path in (folder / name).iterdir()}
        )
        same = sum(files[-1][file] == files[0].get(file) for file in files[-1])
        rows[name] = [time.perf_counter() - started, str(len(files[-1])), str(same)]
    yield table(["50 clips of a second", "seconds", "files", "the same bytes as unbroken"], rows)
