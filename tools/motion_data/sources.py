"""Reads motion capture as it was recorded: the packed corpus, or BVH files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bvhio
import numpy as np

from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, IntArray, interpolate, unit

RATE = 30.0
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Recording:
    """One subject on any skeleton, at `RATE`, Z up, in any unit."""

    subject: str
    names: list[str]
    parents: IntArray  # (joints,), parents first
    offsets: FloatArray  # (joints, 3)
    root: FloatArray  # (frames, 3)
    local: FloatArray  # (frames, joints, 3, 3)
    starts: IntArray  # (clips,), the first frame of each
    usable: BoolArray  # (frames,)


def read_folder(folder: Path) -> Iterator[Recording]:
    """The folder's packed subjects or, if it has none, every BVH file in or below it."""
    packed = sorted(folder.glob("*.npz"))
    yield from (
        map(_read_packed, packed) if packed else map(_read_bvh, sorted(folder.rglob("*.bvh")))
    )


def _read_packed(path: Path) -> Recording:
    data = np.load(path)
    quaternions = np.cumsum(data["quat_delta"], axis=-1).transpose(2, 0, 1).astype(float)
    suspect = np.repeat(["legs_suspect" in f for f in data["flags"]], np.diff(data["starts"]))
    return Recording(
        path.stem,
        list(data["joint_names"]),
        data["parents"],
        data["offsets"],
        data["root"],
        rot.from_quaternion(quaternions),
        data["starts"][:-1],
        ~(data["bad"].astype(bool) | suspect),
    )


def _read_bvh(path: Path) -> Recording:
    file = bvhio.readAsBvh(str(path))
    joints = [joint for joint, _, _ in file.Root.layout()]
    parents = {id(child): i for i, joint in enumerate(joints) for child in joint.Children}
    keys = np.array(
        [[(k.Rotation.w, *k.Rotation.to_list()[1:]) for k in j.Keyframes] for j in joints]
    )
    root = np.array([key.Position for key in file.Root.Keyframes])
    times = np.arange(len(root)) * file.FrameTime
    at = np.arange(0, times[-1], 1 / RATE)
    quaternions = unit(interpolate(at, times, rot.continuous(keys.swapaxes(0, 1))))
    return Recording(
        path.stem,
        [joint.Name for joint in joints],
        np.array([parents.get(id(joint), -1) for joint in joints]),
        np.array([joint.Offset for joint in joints]) @ _Y_UP_TO_Z_UP.T,
        interpolate(at, times, root) @ _Y_UP_TO_Z_UP.T,
        _Y_UP_TO_Z_UP @ rot.from_quaternion(quaternions) @ _Y_UP_TO_Z_UP.T,
        np.zeros(1, int),
        at > 0,  # converters put a T-pose in the first frame
    )
