"""Reads the onsets in a video's sound, by which two cameras can be synchronised."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from ....core.errors import SolocapError
from ....core.geometry.arrays import FloatArray
from ....core.views.synchronisation import ENVELOPE_RATE
from .container import opened

_SAMPLE_RATE = 8000
_SILENCE = 1e-8  # energy


def read_onsets(path: Path) -> FloatArray | None:
    """Returns the rise in loudness at `ENVELOPE_RATE`, from the time of the first picture.

    Returns None if there is no sound, or if it cannot be read; the motion then has to do.
    """
    try:
        with opened(path) as video:
            container = cast(InputContainer, video.container)
            if not (audio := next((each for each in container.streams.audio if each.cctx), None)):
                return None
            late = round((_start(audio) - _start(video)) * ENVELOPE_RATE)
            energies = np.concatenate([[], *_energies(container.decode(audio))])
    except SolocapError:
        return None
    onsets = np.diff(np.log(energies + _SILENCE)).clip(0)
    onsets = np.pad(onsets, (1 + max(late, 0), 0))[max(-late, 0) :]
    return onsets if onsets.any() else None


def _start(stream: av.stream.Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _energies(frames: Iterator[av.AudioFrame]) -> Iterator[FloatArray]:
    """Yields the energy of each sample of the envelope, a second at a time.

    It is that of the differences between samples, which leaves out wind and hum.
    """
    resampler = av.AudioResampler("flt", "mono", _SAMPLE_RATE, frame_size=_SAMPLE_RATE)
    step = _SAMPLE_RATE // ENVELOPE_RATE
    for second in chain.from_iterable(map(resampler.resample, chain(frames, [None]))):
        [samples] = second.to_ndarray()
        windows = samples[: len(samples) // step * step].reshape(-1, step)
        yield (np.diff(windows) ** 2).mean(1)
