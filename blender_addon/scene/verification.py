"""Checks on evaluated bones that a rig does what its new keys are meant to make it do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core import rotations as rot
from ...core.arrays import FloatArray, dot, length, unit
from ...core.errors import SolocapError
from ...core.retarget.arrange import Clip
from ...core.retarget.bone_map import LIMB_ROLES
from ...core.retarget.curves import body_moves
from ...core.retarget.hierarchy import is_bone
from ...core.retarget.skeleton import OBJECT, STILL, Move
from ...core.retarget.target import Target
from ...core.settings import Keying
from .compat import all_curves
from .constraints import active
from .rigs import matrices, metres_per_unit, placement
from .workshop import workshop

_FRAMES = 12
_ANGLE = np.radians(6)  # by which a bone may miss; IK is this loose on a nearly straight limb
_PLACE = 0.1  # of the leg's length, by which a joint may
_BASES = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def verify_motion(
    context: bpy.types.Context, rig: bpy.types.Object, target: Target, clip: Clip, keying: Keying
) -> None:
    """Raises, naming the bone, if a limb of the rig strays from the clip that was keyed on it.

    The action plays alone, from `keying.start_frame`. The scene is left as it was.
    """
    limbs = {"all": LIMB_ROLES, "lower": LIMB_ROLES[::2], "upper": LIMB_ROLES[1::2]}[keying.body]
    moves = body_moves(clip, target, keying)
    # The hips come first. Each other bone is paired with the joint that it points at.
    pairs = [("Hips", "Hips"), *(limb[i : i + 2] for limb in limbs for i in (0, 1))]
    names = [target.bones[role] for role, _ in pairs]
    ends = np.array([[target.head(role) for role in pair] for pair in pairs])
    wanted = Move(
        np.stack([moves[name].turn[clip.keyed] for name in names], 1),
        np.stack([moves[name].shift[clip.keyed] for name in names], 1),
    )
    frames = _distinct_frames(_joints(wanted, ends) / target.leg)
    wanted = Move(wanted.turn[frames], wanted.shift[frames])

    with _other_half_at_rest(rig, keying.body != "all"), workshop(context) as shop:
        shop.borrow(rig)
        found = _evaluated(context, rig, target, names, keying.start_frame + frames)
    if keying.body == "upper":  # the hips have no keys
        hips = [Move(move.turn[:, :1], move.shift[:, :1]) for move in (found, wanted)]
        wanted = hips[0].after(hips[1].inverse()).after(wanted)

    have, want = _joints(found, ends), _joints(wanted, ends)
    ways = [np.diff(joints, axis=2)[:, :, 0] for joints in (have, want)]
    angles = np.arctan2(length(np.cross(*ways)), dot(*ways))
    gaps = length(have - want)[..., 0]
    # Reduced keys may leave each joint as far off as the animator allowed.
    slack = np.arctan2(2 * keying.tolerance, length(ways[1]))
    wrong = ~(angles <= _ANGLE + slack) | ~(gaps <= _PLACE * target.leg + keying.tolerance)
    if wrong.any():
        bone = int(wrong.any(0).argmax())
        turned = angles[:, bone].max() > _ANGLE
        worst = (angles if turned else gaps)[:, bone].argmax()
        miss = (
            f"points {np.degrees(angles[worst, bone]):.0f} degrees away"
            if turned
            else f"is {100 * gaps[worst, bone]:.0f} cm out of place"
        )
        raise SolocapError(
            f"{rig.name} does not follow the take: {names[bone] or rig.name!r} {miss} on frame "
            f"{keying.start_frame + frames[worst]}; {_cause(rig, target, names[bone])}"
        )


def _joints(moves: Move, ends: FloatArray) -> FloatArray:
    """(frames, bones, 2, 3): where each bone's move takes its `ends` (bones, 2, 3)."""
    return rot.rotate(moves.turn[:, :, None], ends) + moves.shift[:, :, None]


def _distinct_frames(joints: FloatArray) -> FloatArray:
    """The frames least like each other in pose and place, which holds every bone's extremes."""
    ways = unit(np.diff(joints, axis=2)).reshape(len(joints), -1)
    features = np.hstack([ways, joints[:, 0, 0] / max(np.ptp(joints[:, 0, 0], axis=0).max(), 1)])
    chosen, distances = [0], np.full(len(joints), np.inf)
    for _ in range(_FRAMES - 1):
        distances = np.minimum(distances, length(features - features[chosen[-1]]))
        chosen.append(int(distances.argmax()))
    return np.unique(chosen)


@contextmanager
def _other_half_at_rest(rig: bpy.types.Object, needed: bool) -> Iterator[None]:
    """Keys for half of the body assume that the other half is at rest, whatever its pose now."""
    bones = list(rig.pose.bones) if needed else []
    kept = [(bone, name, getattr(bone, name)[:]) for bone in bones for name in _BASES]
    try:
        for bone in bones:
            bone.matrix_basis.identity()
        yield
    finally:
        for bone, name, values in kept:
            setattr(bone, name, values)
        if needed:
            bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def _evaluated(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    target: Target,
    names: list[str],
    frames: FloatArray,
) -> Move:
    """The bones' moves (frames, bones) in upright space. Uneven scale leaves them no rotations."""
    indices = [rig.pose.bones.find(name) if is_bone(name) else -1 for name in names]
    rest = np.array([rig.data.bones[n].matrix_local if n else np.eye(4) for n in names])
    travels = OBJECT in (target.root, target.bones["Hips"])
    found = []
    for frame in frames.tolist():
        context.scene.frame_set(frame)
        shown = rig.evaluated_get(context.view_layer.depsgraph)
        poses = np.vstack([matrices(shown.pose.bones, "matrix"), [np.eye(4)]])[indices]
        placed = np.array(placement(shown) if travels and _is_keyed(rig) else shown.matrix_world)
        u, sizes, vt = np.linalg.svd(placed[:3, :3])
        placed[:3, :3] = u @ vt * sizes.mean()
        found.append(np.linalg.solve(placed, np.array(shown.matrix_world)) @ poses)
    moved = np.array(found) @ np.linalg.inv(rest)
    own = Move(moved[..., :3, :3], moved[..., :3, 3] * metres_per_unit(rig))
    standing = [target.standing.get(name, STILL).inverse() for name in names]
    back = Move(np.array([m.turn for m in standing]), np.array([m.shift for m in standing]))
    return target.upright.after(own).after(target.upright.inverse()).after(back)


def _is_keyed(rig: bpy.types.Object) -> bool:
    """Whether the take moves the armature object itself."""
    return any(c.data_path.startswith("delta_") for c in all_curves(rig.animation_data.action))


def _cause(rig: bpy.types.Object, target: Target, bone: str) -> str:
    """The nearest thing above the bone, or around it, that overrides keys."""
    sizes = np.linalg.svd(np.array(rig.matrix_world)[:3, :3], compute_uv=False)
    if sizes[0] > 1.02 * sizes[-1]:
        return "the armature's scale differs between its axes, so apply it first"
    if rig.data.pose_position == "REST":
        return "the armature is held in its Rest Position"
    body = replace(target.skeleton, parents=target.controls.body)
    near = [
        *body.lineage(bone)[::-1][:1],
        *body.children(bone),
        *target.skeleton.lineage(bone)[::-1],
    ]
    suspects = [c for each in near for c in (*target.controls.of(each), each) if is_bone(c)]
    driven = {each.data_path for each in rig.animation_data.drivers if not each.mute}
    for owner in (rig.pose.bones[name] for name in suspects):
        if any(owner.path_from_id(name) in driven for name in _BASES):
            return f"remove the driver that overrides the keys on {owner.name!r}"
    for owner in (rig.pose.bones[name] for name in suspects):
        if held := active(owner):
            listed = " or ".join(repr(each.name) for each in held)
            return f"disable or loosen the constraint {listed} on {owner.name!r}"
    return "check the bone map, and what else moves that bone or its parents"
