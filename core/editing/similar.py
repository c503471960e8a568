"""Finds the other moments that show the same evidence as a pick or a pin, and repeats it there."""

import numpy as np

from ..body import LIMB_JOINTS, TORSO, limb_bones
from ..geometry.arrays import FloatArray, centred, dot, runs, smooth, unit
from ..take.edits import Interpolation, Pick, as_points
from ..take.take import Take
from .picks import SPREAD_S, spread
from .propagation import Propagation

_IN_PICTURE = 0.09  # metres, the root mean square distance of the joints' detections
_IN_POSE = 0.45  # the root mean square distance of the best guess's bone directions
_SURER, _LITTLE_DOUBT = 0.7, 0.05  # the log of how much less doubt a moment may have
_CHANGED = 1.5  # the distance from which the evidence has clearly changed
_APART_S = 0.3
_STEADY_FRAMES = 1.0


def _distances(take: Take, pick: Pick) -> FloatArray:
    """How unlike each frame is to the pick's own. Below 1 it is the same moment again."""
    lifting, at = take.performance.lifting, take.timeline.frame(pick.time)
    limbs = slice(None) if (limb := pick.limb_index) is None else slice(limb, limb + 1)
    joints = np.union1d(TORSO, LIMB_JOINTS[limbs])
    points = smooth(centred(lifting.image.points[:, joints]), _STEADY_FRAMES)
    seen = lifting.image.confidence[:, joints].clip(0.05, 0.5)
    in_picture = np.average(dot(points - points[at], points - points[at]), 1, seen * seen[at])
    directions = unit(limb_bones(lifting.joints))[:, limbs]
    in_pose = dot(directions - directions[at], directions - directions[at]).mean((1, 2))
    doubt = smooth(lifting.doubt[:, limbs].max(1), _STEADY_FRAMES) + _LITTLE_DOUBT
    surer = np.log(doubt[at] / doubt).clip(0) / _SURER
    return np.sqrt(in_picture / _IN_PICTURE**2 + in_pose / _IN_POSE**2 + surer**2)


def repeats_of(take: Take, pick: Pick) -> list[Pick]:
    """The picks that make the same change at each similar moment that has no edit yet.

    A pin is repeated as the pose that it made, since the body is elsewhere at another moment.
    """
    timeline, lifting = take.timeline, take.performance.lifting
    distances, at = _distances(take, pick), timeline.frame(pick.time)
    found, longest = [], round(SPREAD_S * timeline.rate)
    # A moment lasts until the evidence has clearly changed, and is given one edit at most.
    moments = runs(distances < _CHANGED)

    def exclude(edit: Pick | Interpolation) -> None:
        if isinstance(edit, Pick):
            own, apart = timeline.frame(edit.time), round(_APART_S * timeline.rate)
            distances[max(own - apart, 0) : own + apart + 1] = np.inf
            for moment in (each for each in moments if each.start <= own < each.stop):
                distances[max(moment.start, own - longest) : min(moment.stop, own + longest)] = (
                    np.inf
                )
        if not isinstance(edit, Pick) or not edit.fades:
            distances[timeline.span(edit.start, edit.end)] = np.inf

    for edit in (*take.performance.edits, pick):
        if isinstance(edit, Pick | Interpolation) and pick.limb in (edit.limb, None):
            exclude(edit)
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
