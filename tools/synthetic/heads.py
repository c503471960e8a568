"""Heads of any shape with ARKit's expressions, from MakeHuman's CC0 morphs and face units."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from solocap.core.face.curves import CURVES, MIRRORED, named
from solocap.core.geometry.arrays import FloatArray, IntArray

from .figures import DATA, read_morph, read_obj

# The groups of MakeHuman's mesh that are drawn, each with its number in the shader.
_MATERIALS = {"body": 0, "helper-l-eye": 1, "helper-r-eye": 1, "helper-tongue": 3}
_MATERIALS |= {"helper-upper-teeth": 2, "helper-lower-teeth": 2}
_MATERIALS |= {f"helper-{side}-eyelashes-2": 4 for side in "lr"}
_FEATURES = ("cheek", "chin", "eyebrows", "eyes", "forehead", "head", "mouth", "nose")
_BELOW_EYES = 0.2  # metres of the mesh that are kept

# What a mouth, the eyes and the brows do, each with its odds and the most of each shape in it. A
# name without a side stands for both.
_ACTIONS = (
    (
        (14, ""),
        (12, "jawOpen .5 mouthLowerDown .5 mouthUpperUp .25 mouthStretch .3"),
        (5, "jawOpen 1 mouthLowerDown .4 mouthUpperUp .3"),
        (5, "jawOpen .2 mouthLowerDown .6 mouthUpperUp .4 mouthStretch .5 mouthSmile .3"),
        (6, "mouthFunnel .8 jawOpen .45 mouthPucker .5"),
        (6, "mouthPucker 1 mouthFunnel .3 jawOpen .1"),
        (2, "mouthPress .8 mouthRollLower .4 mouthRollUpper .4 mouthShrugLower .3"),
        (1, "mouthRollLower .8 mouthUpperUp .3 jawOpen .15"),
        (7, "mouthSmile 1 mouthDimple .3 cheekSquint .4"),
        (8, "mouthSmile 1 mouthUpperUp .5 mouthLowerDown .5 jawOpen .3 cheekSquint .5"),
        (4, "mouthFrown 1 mouthShrugLower .6 mouthShrugUpper .2"),
        (2, "mouthStretch 1 mouthLowerDown .6 mouthFrown .3"),
        (2, "noseSneer 1 mouthUpperUp .7 mouthShrugUpper .3"),
        (1, "cheekPuff 1 mouthPucker .3"),
        (1, "jawOpen .5 mouthClose .9"),
        *[(1.5, f"mouth{side} .9 jaw{side} .3") for side in ("Left", "Right")],
        *[(0.7, f"jaw{side} .9 jawOpen .3") for side in ("Left", "Right")],
        (0.5, "jawForward .8 jawOpen .2"),
    ),
    ((10, ""), (5, "eyeBlink 1.5"), (3, "eyeSquint 1 eyeBlink .3"), (2, "eyeWide 1")),
    (
        (9, ""),
        (5, "browInnerUp 1 browOuterUp 1"),
        (2, "browInnerUp 1 browDown .3"),
        (1, "browOuterUp 1"),
        (4, "browDown 1"),
    ),
)
_GAZE = (0.3, 0.25)  # standard deviations, sideways and up, as shares of the shapes


@dataclass(frozen=True)
class Head:
    """One person's head in metres, facing -Y with Z up and the eyes' middle at the origin."""

    vertices: FloatArray  # (vertices, 3)
    eyes: FloatArray  # (sides, 3), their centres


class Heads:
    """The mesh that all heads share. Its arrays have a row for each vertex of the base mesh."""

    def __init__(self) -> None:
        base, self.uvs, groups = read_obj()
        self._eyes = [np.unique(groups[f"helper-{side}-eye"][..., 0]) for side in "lr"]
        self._base = _to_metres(base)
        self.base = self._base - self._base[np.concatenate(self._eyes)].mean(0)
        drawn = np.concatenate([groups[name] for name in _MATERIALS])
        kinds = np.concatenate([np.full(len(groups[n]), kind) for n, kind in _MATERIALS.items()])
        kept = (self.base[drawn[..., 0], 2] > -_BELOW_EYES).all(1)
        # (triangles, 3, 2): the vertex and the texture coordinate of each corner
        self.corners: IntArray = drawn[kept]
        self.materials: IntArray = kinds[kept]
        self.shapes = np.array(
            [self._morph(f"faceunits01/targets/faceunits/{name}.target") for name in CURVES], "f4"
        )
        folders = [DATA / "mpfb2/targets" / name for name in _FEATURES]
        self._features = sorted(
            str(path.relative_to(DATA))
            for folder in folders
            for path in folder.glob("*.target.gz")
            if not path.name.startswith(("r-", "head-trans", "head-angle"))
            and "mouth-trans-in" not in path.name
            and not path.name.startswith(("nose-trans-in", "nose-trans-out", "mouth-trans-out"))
        )

    def _morph(self, name: str) -> FloatArray:
        rows, morph = read_morph(DATA / name), np.zeros_like(self._base)
        if rows.size:
            morph[rows[:, 0].astype(int)] = _to_metres(rows[:, 1:])
        return morph

    def head(self, rng: Generator) -> Head:
        """A random adult's."""
        mesh, sex = self._base.copy(), rng.choice(["female", "male"])
        age = rng.choice(["young", "old"], p=[0.75, 0.25])
        for origin, share in zip(("african", "asian", "caucasian"), rng.dirichlet([0.5] * 3)):
            mesh += share * self._morph(
                f"mpfb2/targets/macrodetails/{origin}-{sex}-{age}.target.gz"
            )
        for name in rng.choice(self._features, 40, replace=False):
            amount = rng.uniform(0, 0.6)
            for side in {name, name.replace("/l-", "/r-")}:
                mesh += amount * self._morph(side)
        eyes = np.array([mesh[each].mean(0) for each in self._eyes])
        return Head(mesh - eyes.mean(0), eyes - eyes.mean(0))


def _to_metres(points: FloatArray) -> FloatArray:
    return points[:, [0, 2, 1]] * (0.1, -0.1, 0.1)


def any_gaze(rng: Generator) -> FloatArray:
    """The weights (CURVES,) of a face that only looks somewhere."""
    weights, (left, up) = np.zeros(len(CURVES)), rng.normal(0, _GAZE) * rng.uniform(0.3, 1.4)
    weights[named("eyeLookOutLeft", "eyeLookInRight")] = left
    weights[named("eyeLookInLeft", "eyeLookOutRight")] = -left
    weights[named("eyeLookUp")], weights[named("eyeLookDown")] = up, -up
    return weights.clip(0, 1)


def any_expression(rng: Generator) -> FloatArray:
    """The weights (CURVES,) of a face that speaks, or shows a feeling, or both."""
    weights = any_gaze(rng)
    for actions in (*_ACTIONS, *_ACTIONS[:1] * (rng.random() < 0.3)):
        odds = np.array([odds for odds, _ in actions])
        words = actions[rng.choice(len(actions), p=odds / odds.sum())][1].split()
        action, strength = np.zeros(len(CURVES)), rng.uniform(0.05, 1.1)
        for place, (name, most) in enumerate(zip(words[::2], words[1::2])):
            action[named(name)] = float(most) * strength * (rng.uniform(0.1, 1.2) if place else 1)
        if rng.random() < 0.15:  # a wink, a smirk or one raised brow
            side = np.arange(len(CURVES)) > MIRRORED
            action[side if rng.random() < 0.5 else side[MIRRORED]] *= rng.uniform(0, 0.7)
        weights = np.maximum(weights, action)
    weights[named("mouthClose")] = weights[named("mouthClose", "jawOpen")].min()
    return weights.clip(0, 1)
