"""Finds the other moments that show the same evidence as a pick or a pin, and repeats it there."""

import numpy as np

from ..body import LIMB_JOINTS, TORSO, limb_bones
from ..geometry.arrays import FloatArray, centred, dot, smooth, unit
from ..take.edits import Interpolation, Pick, as_points
from ..take.take import Take
from .picks import spread
from .propagation import Propagation

_IN_PICTURE = 0.09  # metres, the root mean square distance of the joints' detections
_IN_POSE = 0.45  # the root mean square distance of the best guess's bone directions
_APART_S = 0.3
_STEADY_FRAMES = 1.0


def _distances(take: Take, pick: Pick) -> FloatArray:
    """How unlike each frame is to the pick's own. Below 1 it is the same moment again."""
    lifting, at = take.performance.lifting, take.timeline.frame(pick.time)
    limbs = slice(None) if pick.limb is None else [pick.limb_index]
    joints = np.union1d(TORSO, LIMB_JOINTS[limbs])
    points = smooth(centred(lifting.image.points[:, joints]), _STEADY_FRAMES)
    seen = lifting.image.confidence[:, joints].clip(0.05, 0.5)
    in_picture = np.average(dot(points - points[at], points - points[at]), 1, seen * seen[at])
    directions = unit(limb_bones(lifting.joints))[:, limbs]
    in_pose = dot(directions - directions[at], directions - directions[at]).mean((1, 2))
    return np.sqrt(in_picture / _IN_PICTURE**2 + in_pose / _IN_POSE**2)


def repeats_of(take: Take, pick: Pick) -> list[Pick]:
    """The picks that make the same change at each similar moment that has no edit yet.

    A pin is repeated as the pose that it made, since the body is elsewhere at another moment.
    """
    timeline, lifting = take.timeline, take.performance.lifting
    distances, at = _distances(take, pick), timeline.frame(pick.time)
    apart, found = round(_APART_S * timeline.rate), []

    def exclude(edit: Pick | Interpolation) -> None:
        start, end = timeline.frame(edit.start), timeline.frame(edit.end)
        if isinstance(edit, Pick) and edit.fades:  # its outer half is faint, and may be improved
            own = timeline.frame(edit.time)
            start, end = min((start + own) // 2, own - apart), max((end + own) // 2, own + apart)
        distances[max(start, 0) : end + 1] = np.inf

    for edit in take.performance.edits:
        if isinstance(edit, Pick | Interpolation) and pick.limb in (edit.limb, None):
            exclude(edit)
    exclude(pick)
    while distances[frame := int(distances.argmin())] < 1:
        pose = lifting.joints[frame]
        if pick.pose:
            both = lifting[np.array([at, frame])]
            pose = Propagation(both, 0, np.array(pick.pose), pick.limb_index).course()[1]
        first, last = spread(take, frame, pose, pick.limb_index)
        start, end, time = timeline.seconds([first, last, frame]).tolist()
        chosen = as_points(pose) if pick.pose else None
        found.append(Pick(start, end, pick.limb, time, chosen, True))
        exclude(found[-1])
    return sorted(found, key=lambda each: each.time)
