"""Finds a character's facial shape keys by name, and gives each its weights.

A shape key plays a *shape*: one of ARKit's curves, or one of the simpler expressions of VRM and
MMD, which are mixed from those. A simpler one is used only where ARKit's own is missing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ..face.curves import CURVES, named
from ..geometry.arrays import FloatArray
from .families import SIDE_WORDS
from .naming import words

# Each simpler shape, with the curve that it stands in for, and its names from the likeliest on.
_SIMPLER = {
    "aa": ("jawOpen", "Fcl_MTH_A あ viseme_aa vrc.v_aa AA_VI_aa aa A MTH_A mouthOpen"),
    "ih": ("jawOpen", "Fcl_MTH_I い viseme_I vrc.v_ih AA_VI_I ih I MTH_I"),
    "ou": ("jawOpen", "Fcl_MTH_U う viseme_U vrc.v_ou AA_VI_U ou U MTH_U"),
    "ee": ("jawOpen", "Fcl_MTH_E え viseme_E vrc.v_e AA_VI_E ee E MTH_E"),
    "oh": ("jawOpen", "Fcl_MTH_O お viseme_O vrc.v_oh AA_VI_O oh O MTH_O"),
    "blink": ("eyeBlinkLeft", "Fcl_EYE_Close まばたき blink eyesClosed"),
    "blinkLeft": ("eyeBlinkLeft", "Fcl_EYE_Close_L ウィンク vrc.blink_left blink_L"),
    "blinkRight": ("eyeBlinkRight", "Fcl_EYE_Close_R ウィンク右 vrc.blink_right blink_R"),
    "wide": ("eyeWideLeft", "Fcl_EYE_Spread Fcl_EYE_Surprised びっくり"),
    "smile": ("mouthSmileLeft", "Fcl_MTH_Fun 口角上げ にやり にっこり mouthSmile smile"),
    "frown": ("mouthFrownLeft", "Fcl_MTH_Angry 口角下げ mouthFrown"),
    "browsUp": ("browInnerUp", "Fcl_BRW_Surprised 上 眉上 browsUp"),
    "browsDown": ("browDownLeft", "Fcl_BRW_Angry 怒り 下 眉下 browsDown"),
    "browsSad": ("browInnerUp", "Fcl_BRW_Sorrow 困る"),
    "happy": ("mouthSmileLeft", "happy joy fun relaxed"),
    "sad": ("mouthFrownLeft", "sad sorrow"),
    "angry": ("browDownLeft", "angry"),
    "surprised": ("browInnerUp", "surprised"),
    **{f"look{way}": ("eyeLookUpLeft", f"look{way}") for way in ("Up", "Down", "Left", "Right")},
}
# Moods move the whole face, so they count less, and give way to a shape for the one part.
_MOODS = {"happy": "smile", "sad": "frown", "angry": "browsDown", "surprised": "browsUp"}
_MOOD = 0.5
SHAPES = (*CURVES, *_SIMPLER)
GAZES = frozenset(shape for shape in SHAPES if shape.startswith(("eyeLook", "look")))


def _spelling(name: str) -> list[str]:
    """A name's words in lower case, without numbers, and with its side written out."""
    return [SIDE_WORDS.get(word, word).lower() for word in words(name)]


_ARKIT = {curve.lower(): curve for curve in CURVES if curve != "tongueOut"}  # it cannot be seen


def _arkit(keys: Iterable[str]) -> dict[str, str]:
    """By shape, the keys with the prefix that names the most. A mesh may hold several sets."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    for key in sorted(keys, key=len):
        parts = _spelling(key)
        for start in range(len(parts)):
            if curve := _ARKIT.get("".join(parts[start:])):
                sets["".join(parts[:start])].setdefault(curve, key)
    # One lone match behind a prefix is more likely a corrective shape.
    found = [each for prefix, each in sets.items() if not prefix or len(each) > 1]
    return max(found, key=len, default={})


def _simpler(keys: Iterable[str]) -> dict[str, str]:
    spelled: dict[str, str] = {}
    for key in sorted(keys, key=len):  # VRoid puts the mesh's name before "Fcl"
        spelled.setdefault("".join(_spelling(key[max(key.find("Fcl_"), 0) :])), key)
    found = {}
    for shape, (_, names) in _SIMPLER.items():
        wanted = ("".join(_spelling(name)) for name in names.split())
        if spelling := next(filter(spelled.__contains__, wanted), None):
            found[shape] = spelled[spelling]
    return found


def find_shape_keys(meshes: Mapping[str, Collection[str]]) -> dict[str, dict[str, str]]:
    """For each of one character's meshes, the shape key that plays each shape."""
    arkit = {mesh: _arkit(keys) for mesh, keys in meshes.items()}
    simpler = {mesh: _simpler(keys) for mesh, keys in meshes.items()}
    taken = {shape for each in (*arkit.values(), *simpler.values()) for shape in each}
    return {
        mesh: arkit[mesh]
        | {
            shape: key
            for shape, key in simpler[mesh].items()
            if taken.isdisjoint({_SIMPLER[shape][0], _MOODS.get(shape)})
        }
        for mesh in meshes
    }


def shape_weights(curves: FloatArray, shapes: Collection[str]) -> dict[str, FloatArray]:
    """The weights (frames,) of the `shapes` that a character has, from curves (frames, CURVES)."""
    curves = curves.clip(0, 1)

    def mean(*names: str) -> FloatArray:
        return curves[:, named(*names)].mean(1)

    found = dict(zip(CURVES, curves.T))
    opening = (found["jawOpen"] - found["mouthClose"]).clip(0)
    if "mouthClose" not in shapes:
        found["jawOpen"] = opening
    teeth = (2 * mean("mouthLowerDown", "mouthUpperUp")).clip(0, 1)
    opening = (1.4 * opening + 0.2 * teeth).clip(0, 1)
    rounding = (2 * mean("mouthPucker", "mouthFunnel")).clip(0, 1)
    spread = (2 * mean("mouthSmile", "mouthStretch")).clip(0, 1) * (1 - rounding)
    found |= {
        "oh": opening * rounding * ("oh" in shapes),
        "ee": opening * spread * ("ee" in shapes),
        "ou": (1 - opening) * rounding,
        "ih": (1 - opening) * teeth * (1 - rounding),
    }
    found["aa"] = opening - found["oh"] - found["ee"]

    left, right = curves[:, named("eyeBlink")].T
    winks = {"blinkLeft", "blinkRight"} <= set(shapes)
    both = np.minimum(left, right) * ("blink" in shapes) if winks else (left + right) / 2
    found |= {"blink": both, "blinkLeft": left - both, "blinkRight": right - both}
    found |= {
        "wide": mean("eyeWide"),
        "smile": mean("mouthSmile"),
        "frown": mean("mouthFrown"),
        "browsUp": mean("browOuterUp"),
        "browsDown": mean("browDown"),
        "browsSad": found["browInnerUp"] - mean("browOuterUp"),
        "lookUp": mean("eyeLookUp"),
        "lookDown": mean("eyeLookDown"),
        "lookLeft": mean("eyeLookOutLeft", "eyeLookInRight"),
        "lookRight": mean("eyeLookInLeft", "eyeLookOutRight"),
    }
    found |= {mood: _MOOD * found[part] for mood, part in _MOODS.items()}
    return {shape: found[shape].clip(0, 1) for shape in SHAPES if shape in shapes}
