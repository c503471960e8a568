"""How well the FBX turns the head, hands and feet, on renders of held-out motion."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from solocap.blender_addon.system.libraries import STDOUT, silenced
from solocap.core.body import BONES, HINGE_AXES, LIMBS, Body, bend_limbs, paired, sites
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray

from ..motion_data.corpus import cached_corpus
from ..motion_data.shots import ShotDrawer, draw_proportions
from ..synthetic.clips import Stage, facing_camera
from .bench import Bench, table
from .timing import capture_cost

_CLIPS, _FRAMES = 24, 75
_PARTS = {"head": sites("Head"), "feet": paired("Foot"), "hands": paired("Hand")}


def report(bench: Bench) -> Iterator[str]:
    corpus = cached_corpus(bench.shared / "mocap", bench.work)
    rng = np.random.default_rng(0)
    stage = Stage()
    bodies = draw_proportions(np.zeros(_CLIPS, bool), rng)
    drawn = ShotDrawer(corpus, corpus.chances(held_out=True), rng).perform(bodies, _FRAMES)
    errors = []
    for clip in range(_CLIPS):
        root, truth = facing_camera(
            drawn.root[clip], drawn.rotations[clip], 2 * np.pi * clip / _CLIPS
        )
        video, fbx = bench.work / "orientation.mp4", bench.work / "orientation.fbx"
        stage.film(Body(drawn.proportions[clip, 0]), root, truth, video, rng)
        capture_cost(video, "-o", fbx)
        found = _read_rotations(fbx)
        errors.append(
            [
                np.degrees(rot.angle(each @ rot.inverse(truth))).mean(0)
                for each in (found, _rigid(found))
            ]
        )
    means = np.mean(errors, axis=0)
    rows = {
        name: [row[bones].mean() for bones in _PARTS.values()]
        for name, row in zip(("Solocap", "left rigid"), means)
    }
    yield table(["degrees", *_PARTS], rows)


def _read_rotations(path: Path) -> FloatArray:
    """(frames, BONES, 3, 3): each bone's turn from its rest, in the world. Nothing is aligned."""
    import bpy

    with silenced(STDOUT):
        bpy.ops.wm.read_factory_settings(use_empty=True)
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    rig, frames = bpy.context.scene.objects[0], []
    rest = np.array(
        [(rig.matrix_world @ rig.data.bones[name].matrix_local).to_3x3() for name in BONES]
    )
    for frame in range(_FRAMES):
        bpy.context.scene.frame_set(round(rig.animation_data.action.frame_range[0]) + frame)
        frames.append([(rig.matrix_world @ rig.pose.bones[name].matrix).to_3x3() for name in BONES])
    return np.array(frames) @ np.linalg.inv(rest)


def _rigid(rotations: FloatArray) -> FloatArray:
    """The head fixed to the chest, and hands and feet to limbs that do not twist."""
    rigid = rotations.copy()
    hinges = rot.rotate(rotations[:, LIMBS[:, 0]], HINGE_AXES)
    limbs = Body.standard().place(rotations)[:, LIMBS]
    rigid[:, LIMBS[:, 2]] = bend_limbs(limbs, hinges, 1.0)[:, :, 1]
    rigid[:, sites("Head")] = rotations[:, sites("Spine2")]
    return rigid
