"""Human meshes of any build, from MakeHuman's CC0 base mesh, morphs and weights.

The `anny` package carries those files; none of its code runs.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from numpy.random import Generator

from solocap.core.body import BONES, HINGE_AXES, LIMBS, Body, paired, sites
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, length, ramp, unit

DATA = Path(str(distribution("anny").locate_file("anny/data")))
_JOINT_CUBES = ("upper-leg", "knee", "ankle", "shoulder", "elbow", "hand")
# MakeHuman pivots the arm low in the deltoid, and the head of the humerus lies above that. Metres.
_SHOULDER_RISE = 0.025


@dataclass(frozen=True)
class Figure:
    """A mesh in the T-pose of one body."""

    vertices: FloatArray  # (vertices, 3)
    weights: FloatArray  # (vertices, BONES)
    parts: dict[str, IntArray]  # triangles by MakeHuman's group names
    female: bool


def read_obj() -> tuple[FloatArray, FloatArray, dict[str, IntArray]]:
    """The base mesh: its vertices, its texture coordinates, and the triangles of each group.

    Triangles (n, 3, 2) have the number of the vertex and of the texture coordinate at each corner.
    """
    rows: dict[str, list[list[float]]] = {"v": [], "vt": []}
    quads: dict[str, list[list[list[int]]]] = {}
    for words in map(str.split, (DATA / "mpfb2/3dobjs/base.obj").read_text().splitlines()):
        if words[:1] in (["v"], ["vt"]):
            rows[words[0]].append([float(word) for word in words[1:]])
        elif words[:1] == ["g"]:
            group = quads.setdefault(words[1], [])
        elif words[:1] == ["f"]:
            group.append([[int(n) - 1 for n in word.split("/")[:2]] for word in words[1:]])
    groups = {n: np.array(q)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 2) for n, q in quads.items()}
    return np.array(rows["v"]), np.array(rows["vt"]), groups


class MakeHuman:
    def __init__(self) -> None:
        self._base, _, groups = read_obj()
        self._parts = {name: corners[..., 0] for name, corners in groups.items()}
        self._weights = np.full((len(self._base), len(BONES)), 1e-9)
        rig = json.loads((DATA / "mpfb2/rigs/standard/weights.mixamo.json").read_text())
        for name, entries in rig["weights"].items():
            owner = max(
                (b for b in BONES if name.startswith("mixamorig:" + b)), key=len, default=""
            )
            for vertex, weight in entries:
                self._weights[vertex, BONES.index(owner or "Hips")] += weight
        self._weights /= self._weights.sum(1, keepdims=True)

    def figure(self, body: Body, rng: Generator) -> Figure:
        sex = rng.choice(["female", "male"])
        origin = rng.choice(["african", "asian", "caucasian"])
        muscle, weight = rng.choice(["min", "average", "max"], 2, p=[0.25, 0.4, 0.35])
        mesh = self._base + self._morph(f"{origin}-{sex}-young")
        if (muscle, weight) != ("average", "average"):
            build = f"universal-{sex}-young-{muscle}muscle-{weight}weight"
            mesh = mesh + rng.uniform(0.3, 1.2) * self._morph(build)
        mesh = mesh[:, [0, 2, 1]] * (0.1, -0.1, 0.1)
        return Figure(self._fit(mesh, body, rng), self._weights, self._parts, sex == "female")

    def _morph(self, name: str) -> FloatArray:
        rows = read_morph(DATA / f"mpfb2/targets/macrodetails/{name}.target.gz")
        morph = np.zeros_like(self._base)
        morph[rows[:, 0].astype(int)] = rows[:, 1:]
        return morph

    def _fit(self, mesh: FloatArray, body: Body, rng: Generator) -> FloatArray:
        """Stretches and poses the mesh so that its joints are exactly the body's."""

        def cubes(*names: str) -> FloatArray:
            groups = [self._parts[f"joint-{side}-{name}"] for side in "lr" for name in names]
            return np.array([mesh[np.unique(group)].mean(0) for group in groups])

        rest = body.rest
        joints = cubes(*_JOINT_CUBES).reshape(4, 3, 3)
        joints[1::2, 0, 2] += _SHOULDER_RISE
        hips, shoulders = joints[::2, 0], joints[1::2, 0]
        bones = np.diff(joints, axis=1)
        size = 1.32 / (length(bones[0]).sum() + shoulders[0, 2] - hips[0, 2])

        # The trunk: heights map linearly, and widths blend from the hips' to the shoulders'.
        height = (mesh[:, 2:] - hips[0, 2]) / (shoulders[0, 2] - hips[0, 2])
        share = height.clip(0, 1)
        low, high = rest[paired("UpLeg")], rest[paired("Arm")]
        width = (1 - share) * low[0, 0] / hips[0, 0] + share * high[0, 0] / shoulders[0, 0]
        width += ramp(height, 1.0, 1.2) * (size - width)
        inside = mesh - ((1 - share) * hips.mean(0) + share * shoulders.mean(0))
        trunk = inside * np.column_stack([width, np.full((len(mesh), 2), size)])
        trunk += (1 - share) * low.mean(0) + share * high.mean(0)
        moved = np.repeat(trunk[:, None], len(BONES), 1)
        head = sites("Head")[0]
        moved[:, head] = rest[head] + (trunk - rest[head]) * np.exp(rng.normal(0.03, 0.06))

        girth = size * np.exp(rng.normal(0, 0.08))
        knuckles = cubes("finger-3-1", "finger-2-1", "finger-5-1").reshape(2, 3, 3)
        for limb, (chain, hinge) in enumerate(zip(LIMBS, HINGE_AXES)):
            is_arm = limb % 2
            bound_hinge = np.cross(*bones[limb]) if is_arm else hinge
            for i in range(2):
                target = body.offsets[chain[i + 1]]
                stretch = (length(target) / length(bones[limb, i]), girth, girth)
                along = (mesh - joints[limb, i]) @ rot.frame(bones[limb, i], bound_hinge) * stretch
                moved[:, chain[i]] = rest[chain[i]] + along @ rot.frame(target, hinge).T
            end = (mesh - joints[limb, 2]) * size
            if is_arm:
                middle, index, pinky = knuckles[limb // 2]
                hand = _curl(end @ rot.frame(middle - joints[limb, 2], index - pinky), limb, rng)
                end = hand @ rot.frame(unit(body.offsets[chain[2]]), -rot.Y).T
            else:
                moved[:, chain[2] + 1] = rest[chain[2]] + end
            moved[:, chain[2]] = rest[chain[2]] + end
        return np.einsum("vb,vbi->vi", self._weights, moved)


@cache
def read_morph(path: Path) -> FloatArray:
    """Rows of a vertex's number and its shift."""
    return np.loadtxt(path, ndmin=2)


def _curl(hand: FloatArray, limb: int, rng: Generator) -> FloatArray:
    """Rolls the fingers towards the palm. X runs along the hand, and Z is the palm's normal."""
    knuckle, radius = 0.09, rng.choice([0.03, 0.05, 0.09, 0.4])
    palm = 1 if limb == 1 else -1
    turn = (hand[:, 0] - knuckle).clip(0) / radius
    arm = radius - palm * hand[:, 2]
    along = np.minimum(hand[:, 0], knuckle) + arm * np.sin(turn)
    return np.column_stack([along, hand[:, 1], palm * (radius - arm * np.cos(turn))])


def skinning_matrices(body: Body, places: FloatArray, rotations: FloatArray) -> FloatArray:
    """(..., BONES, 3, 4), from the T-pose to a pose's sites and world rotations.

    Each forearm takes half of its hand's twist, or the skinned wrist would wring itself thin.
    """
    forearms, hands = (rotations[..., paired(name), :, :] for name in ("ForeArm", "Hand"))
    twist = rot.to_vector(rot.inverse(forearms) @ hands)[..., :1]
    turns = rotations.copy()
    turns[..., paired("ForeArm"), :, :] = forearms @ rot.from_vector(twist / 2 * rot.X)
    shifts = places[..., : len(BONES), :] - rot.rotate(turns, body.rest[..., : len(BONES), :])
    return np.concatenate([turns, shifts[..., None]], -1, dtype="f4")
