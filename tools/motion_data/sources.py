"""Reads motion capture as it was recorded: the packed corpus, BVH files, or glTF animations."""

import json
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import bvhio
import numpy as np

from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import BoolArray, FloatArray, IntArray, interpolate, unit

RATE = 30.0
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
# The game animations that are used. The others are idles, or walk on the spot with sliding feet.
_ACTIONS = re.compile(
    r"punch|jab|sword_attack|death|hit_|throw|blast|flip|(roll|crawl).rm|pushup|shoot|jacks|defend",
    re.IGNORECASE,
)
_ANIMATION_WEIGHT = 20.0  # they last half a minute, in a corpus of hours
_HELD_FRAMES = 15  # before and after an animation, so that it fills a shot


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
    weight: float = 1.0  # how much more often than others its frames are drawn


def motion_files(folder: Path) -> list[Path]:
    """The folder's packed subjects or, if it has none, the BVH files below it; then GLB files."""
    recorded = sorted(folder.glob("*.npz")) or sorted(folder.rglob("*.bvh"))
    return recorded + sorted(folder.rglob("*.glb"))


def read_recording(path: Path) -> Recording:
    return {".npz": _read_packed, ".bvh": _read_bvh, ".glb": _read_glb}[path.suffix](path)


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


def _read_glb(path: Path) -> Recording:
    """The actions of a binary glTF file that holds one unscaled skeleton under a root bone."""
    data = path.read_bytes()
    (size,) = struct.unpack_from("<I", data, 12)
    gltf, binary = json.loads(data[20 : 20 + size]), data[28 + size :]
    joints = gltf["skins"][0]["joints"]
    nodes = [gltf["nodes"][joint] for joint in joints]
    parents = {child: i for i, node in enumerate(nodes) for child in node.get("children", ())}
    rest = {
        "translation": np.array([[node.get("translation", (0, 0, 0)) for node in nodes]], float),
        "rotation": np.array([[node.get("rotation", (0, 0, 0, 1)) for node in nodes]], float),
    }

    def values(index: int) -> FloatArray:
        accessor = gltf["accessors"][index]
        view = gltf["bufferViews"][accessor["bufferView"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        width = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}[accessor["type"]]
        return np.frombuffer(binary, "<f4", accessor["count"] * width, start).reshape(-1, width)

    clips = [rest]
    for animation in (each for each in gltf["animations"] if _ACTIONS.search(each["name"])):
        end = max(values(sampler["input"]).max() for sampler in animation["samplers"])
        at = np.arange(-_HELD_FRAMES, end * RATE + _HELD_FRAMES) / RATE
        clips.append({name: pose.repeat(len(at), 0) for name, pose in rest.items()})
        for channel in animation["channels"]:
            sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
            if target["path"] in rest and target["node"] in joints:
                keys = values(sampler["output"])
                keys = rot.continuous(keys) if target["path"] == "rotation" else keys
                track = interpolate(at, values(sampler["input"])[:, 0], keys)
                clips[-1][target["path"]][:, joints.index(target["node"])] = track

    places, xyzw = (np.concatenate([clip[name] for clip in clips]) for name in rest)
    world = rot.from_quaternion(np.roll(xyzw, 1, -1))
    tree = np.array([parents.get(joint, -1) for joint in joints])
    for joint, parent in enumerate(tree[1:], 1):
        places[:, joint] = places[:, parent] + rot.rotate(world[:, parent], places[:, joint])
        world[:, joint] = world[:, parent] @ world[:, joint]
    # The root bone lies on the floor, and is dropped. Rotations become turns from the rest pose.
    places, tree = places[:, 1:] @ _Y_UP_TO_Z_UP.T, tree[1:] - 1
    local = _Y_UP_TO_Z_UP @ world[:, 1:] @ rot.inverse(_Y_UP_TO_Z_UP @ world[0, 1:])
    local[:, 1:] = rot.inverse(local[:, tree[1:]]) @ local[:, 1:]
    return Recording(
        path.stem,
        [node["name"] for node in nodes[1:]],
        tree,
        places[0] - places[0, tree.clip(0)],
        places[:, 0],
        local,
        np.cumsum([0, *(len(clip["rotation"]) for clip in clips[:-1])]),
        np.ones(len(places), bool),
        _ANIMATION_WEIGHT,
    )
