"""All the training motion on the standard body, with contacts, a split and sampling weights."""

import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from scipy.ndimage import maximum_filter1d

from solocap.blender_addon.system.files import replacing
from solocap.core.body import CONTACTS, JOINTS, LIMBS, SKELETON, Body, paired
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, IntArray, length, ramp, runs, smooth

from .conform import conform
from .sources import RATE, motion_files, read_recording

# CMU subjects that share recordings, and so a side of the split.
_TWINS = {64: 63, 73: 70, 123: 70, 84: 74, 139: 77, 102: 78, 122: 83, 117: 85, 121: 90}
_TWINS |= {105: 91, 103: 93, 141: 106}
_SHORTEST_CLIP = 30
_POSE_KINDS = 300
_SEAT, _SEATED_WEIGHT = 0.35, 2.0  # the least height of a sitter's hips, and what sitting adds
_RARITY = 0.6  # 0 samples every frame alike; 1, every kind of pose
_FAST, _FAST_WEIGHT = (2.5, 5.5), 2.5  # m/s of a wrist or ankle about the hips, and what it adds


@dataclass(frozen=True)
class Corpus:
    root: FloatArray  # (frames, 3)
    local: FloatArray  # (frames, BONES, 4), quaternions, continuous within a clip
    contacts: FloatArray  # (frames, CONTACTS), 0..1
    clips: IntArray  # (frames, 2), the first and last frame of the clip that holds each frame
    held_out: BoolArray  # (frames,), about a twelfth of the subjects
    weights: FloatArray  # (frames,), higher for rare poses, fast limbs and sitting

    def chances(self, held_out: bool) -> FloatArray:
        """Cumulative sampling chances over one side of the split."""
        total = np.cumsum(self.weights * (self.held_out == held_out))
        if not total[-1]:
            raise SystemExit("training needs at least two clips, so that one can be held out")
        return total / total[-1]


def cached_corpus(folder: Path, work: Path) -> Corpus:
    """The corpus of a folder of motion, built once and kept in `work`."""
    if not (path := work / "corpus.npz").exists():
        with replacing(path) as partial:
            np.savez(partial, **vars(build(folder, workers=os.cpu_count() or 1)))
    return Corpus(**np.load(path))


def build(folder: Path, workers: int = 1) -> Corpus:
    files = motion_files(folder)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        clips = list(chain.from_iterable((pool.map if workers > 1 else map)(_clips_of, files)))
    if not clips:
        raise SystemExit(f"{folder} holds no motion of {_SHORTEST_CLIP} frames or more")
    root, local, contacts, held_out, weights, kinds = map(np.concatenate, zip(*clips))
    lengths = np.array([len(clip[0]) for clip in clips])
    bounds = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum() - 1]).repeat(lengths, 0)
    if held_out.all() or not held_out.any():  # too few subjects for a twelfth
        held_out = bounds[:, 0] == bounds[-1, 0]
    return Corpus(root, local, contacts, bounds, held_out, weights * _rarity(kinds))


def _clips_of(path: Path) -> list[tuple[FloatArray, ...]]:
    """Each usable stretch of a file: root, local, contacts, held out, weights and pose features."""
    recording = read_recording(path)
    root, rotations = conform(recording)
    usable = recording.usable.copy()
    usable[recording.starts] = False
    clips: list[tuple[FloatArray, ...]] = []
    for clip in (run for run in runs(usable) if run.stop - run.start >= _SHORTEST_CLIP):
        about_hips = Body.standard().place(rotations[clip])
        places = root[clip, None] + about_hips
        speed = length(np.gradient(about_hips[:, LIMBS[:, 2]], axis=0)).max(1) * RATE
        fast = smooth(maximum_filter1d(ramp(speed, *_FAST), 15), 4)
        contacts = _contacts(places, rotations[clip])
        seated = contacts[:, -1] * (places[:, 0, 2] > _SEAT)
        clips.append(
            (
                root[clip],
                rot.continuous(rot.to_quaternion(SKELETON.to_local(rotations[clip]))).astype("f4"),
                contacts,
                np.full(len(places), _is_held_out(recording.subject)),
                recording.weight * (1 + _FAST_WEIGHT * fast) * (1 + _SEATED_WEIGHT * seated),
                _pose_features(places, rotations[clip, 0]),
            )
        )
    return clips


def _is_held_out(subject: str) -> bool:
    if subject.startswith("cmu_") and subject[4:].isdigit():
        number = int(subject[4:])
        return _TWINS.get(number, number) % 12 == 2
    return zlib.crc32(subject.encode()) % 12 == 2


def _contacts(places: FloatArray, rotations: FloatArray) -> FloatArray:
    """A site is in contact while it is still and could be bearing weight."""
    points = places[:, CONTACTS]
    speed = length(np.gradient(smooth(points, 0.8), axis=0)) * RATE
    low = points[..., 2] - points[..., 2].min(1, keepdims=True) < [0.08] * 4 + [0.1] * 4 + [0.22]
    # Recorded feet slide, and the more the faster the body goes.
    slip = speed - 0.3 * length(np.gradient(smooth(places[:, :1, :2], 3), axis=0)) * RATE
    contacts = np.where(low, ramp(slip, 0.42, 0.18), ramp(speed, 0.16, 0.08))
    toes_down = rotations[:, paired("Foot"), 2, 1]
    contacts[:, [0, 2]] *= ramp(toes_down, 0.35, 0.2)
    contacts[:, [1, 3]] *= ramp(toes_down, -0.3, -0.15)
    off_feet = smooth(contacts[:, :4].max(1, keepdims=True), 5) < 0.1
    contacts[:, 4:6] *= low[:, 4:6] | off_feet
    contacts[:, 6:8] *= low[:, 6:8]
    contacts[:, 8] *= low[:, 8] | (rotations[:, paired("UpLeg"), 2, 2].max(1) < 0.5)
    return contacts.astype("f4")


def _pose_features(places: FloatArray, hips: FloatArray) -> FloatArray:
    """Features that describe a pose and its speed, whichever way it faces."""
    joints = places[:, JOINTS] - places[:, :1]
    speed = length(np.gradient(places[:, JOINTS], axis=0)).mean(1) * RATE
    return np.column_stack([(joints @ hips).reshape(-1, 36), hips[:, 2], 0.3 * speed]).astype("f4")


def _rarity(kinds: FloatArray) -> FloatArray:
    sample = kinds[:: 1 + len(kinds) // 30_000]
    centres, _ = kmeans2(sample, min(_POSE_KINDS, len(sample) // 10), minit="++", rng=0)
    labels, _ = vq(kinds, centres)
    return np.bincount(labels)[labels] ** -_RARITY
