"""The footage with the detected joints on it, one picture a keyed frame, for a camera's background.

Blender plays a movie one frame a frame, whatever its rate, timestamps and rotation tag. This one is
in step with the keys by construction.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core import take_file
from ..core.arrays import IntArray
from ..core.body import LIMBS
from ..core.errors import SolocapError
from ..core.lifting.bases import EDGES
from .drawing import LEFT, MIDDLE, RIGHT, draw_line
from .files import reading_of
from .jobs import Job
from .pipeline import Progress
from .sources import kind_of

_SIDE = 1280
_KEY_FRAMES = 6  # so that it scrubs


def write_backdrop(job: Job, progress: Progress) -> Path:
    """`job.take` is read, and `job.output` written."""
    import cv2

    from .footage.frames import images_at
    from .footage.opening import open_footage
    from .footage.video import write_video

    if not job.take or kind_of(job.source) not in ("video", "images"):
        raise SolocapError(f"{job.source}: it has no pictures to show")
    take, keying = take_file.load(job.take.read_bytes()), job.options.keying
    evidence, rate = take.evidence, keying.rate or take.evidence.fps
    times = np.arange(len(take.keyed_frames(rate))) / rate
    scale = min(_SIDE / max(evidence.image_size), 1)
    size = [2 * max(round(side * scale / 2), 1) for side in evidence.image_size]
    # Through a stall the joints wait with the picture.
    lead = np.median(np.diff(evidence.times)) / 2 if len(evidence.times) > 1 else 0
    colours = (RIGHT, LEFT) if keying.mirror else (LEFT, RIGHT)

    def pictures() -> Iterator[IntArray]:
        footage = open_footage(job.source, job.options.reading.fps)
        for time, image in zip(times, images_at(footage, evidence.footage_time(times))):
            picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            frame = np.searchsorted(evidence.times, time + lead, "right") - 1
            for ends in EDGES[(evidence.confidence[frame, EDGES] > 0).all(1)]:
                sides = ends // (LIMBS.size // 2)
                draw_line(
                    picture,
                    scale * evidence.pixels[frame, ends],
                    MIDDLE if np.ptp(sides) else colours[sides[0]],
                    2,
                )
            for joint in np.flatnonzero(evidence.confidence[frame, : LIMBS.size]):
                draw_line(
                    picture, scale * evidence.pixels[frame, [joint, joint]], colours[joint // 6], 8
                )
            progress("footage", time / max(times[-1], 1e-3))
            yield cv2.flip(picture, 1) if keying.mirror else picture

    with reading_of(job.source):
        write_video(pictures(), rate, job.output, _KEY_FRAMES)
    return job.output
