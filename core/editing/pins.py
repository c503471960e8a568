"""Makes pins: completes a pose around the positions and orientations that the animator gave."""

from collections.abc import Mapping

import numpy as np

from ..body import (
    ARMS,
    BONES,
    CONTACTS_OF_LIMBS,
    ENDS,
    JOINTS,
    LEGS,
    LIMB_JOINTS,
    LIMB_NAMES,
    LIMBS,
    MIDDLES,
    SITES,
    SKELETON,
    TORSO,
    limb_bones,
    reach_for,
    sites,
)
from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray, length, unit
from ..lifting.contacts import STANCE
from ..lifting.posing import poles
from ..take.edits import Goal, Orientation, Pin, as_points
from ..take.take import Take
from .picks import SPREAD_S, shot_at, spread
from .poses import stance_at
from .revise import SETTLE

_KNOWN, _FREE = 0.002, 1.0  # metres, the expected errors of pinned joints and of their limb's
_GIVE = 0.01  # metres beyond a limb's reach, which the shoulder or hip makes up
_LEAN = 0.25  # metres that a shoulder moves towards a pin that its arm cannot reach
_RAISED, _LIFTED = 0.008, 0.1  # metres up, from which a contact leaves the floor, and ends
_HIPS = sites("Hips")[0]
# For each site, the limb whose middle or end moves it, or -1 for the trunk.
_LIMB_OF = (SKELETON.lineage[:, LIMBS[:, 1]] @ np.arange(1, len(LIMBS) + 1)).astype(int) - 1


def pins_at(
    take: Take,
    frame: int,
    positions: Mapping[int, FloatArray],
    orientations: Mapping[int, FloatArray],
    in_picture: bool = False,
) -> list[Pin]:
    """The pins that put sites at `positions` and turn bones to `orientations`, in the world.

    There is one for each limb that changes, or one for the whole body if the trunk does. With
    `in_picture`, a limb's joint keeps only its place in the picture, and its depth is found.
    """
    shot_at(take, frame)
    performance = take.performance
    goals = {s: performance.in_view(frame, np.array([p]))[0] for s, p in positions.items()}
    turned = {b: performance.alignment.axes[frame].T @ r for b, r in orientations.items()}
    poser = _Poser(take, frame, goals, in_picture)
    limbs = {int(_LIMB_OF[site]) for site in (*goals, *turned)}
    parts = [None] if -1 in limbs or poser.leaned else sorted(limbs)
    return [_pin(take, frame, limb, poser, turned) for limb in parts]


def misses(take: Take, pin: Pin) -> float:
    """How far the motion is from where a pin wants it, in metres."""
    performance = take.performance
    shown = performance.in_view(take.timeline.frame(pin.time))
    away = [length(shown[SITES.index(goal.site)] - goal.wanted) for goal in pin.goals]
    return float(max(away, default=0) * performance.scale)


class _Poser:
    """Moves one frame's sites, in view space, as near to their goals as the body can come."""

    def __init__(
        self, take: Take, frame: int, goals: dict[int, FloatArray], in_picture: bool
    ) -> None:
        self._lifting = take.performance.lifting[frame : frame + 1]
        self.shown, self.goals = take.performance.in_view(frame), goals
        self.sites, self.leaned = self.shown.copy(), False
        joints = self.shown[None, JOINTS]
        self._bending = (poles(joints, self._lifting.proposal) - joints[:, MIDDLES])[0]
        self._sizes = length(limb_bones(self.shown[JOINTS]))
        firm = take.motion.contacts[frame]
        self.in_contact = np.array([firm[own].max() > STANCE for own in CONTACTS_OF_LIMBS])
        time = take.timeline.seconds(frame)
        self.earlier = [e for e in take.performance.edits if isinstance(e, Pin) and e.time == time]
        self._pinned = {SITES.index(goal.site) for pin in self.earlier for goal in pin.goals}

        if trunk := {site: goal for site, goal in goals.items() if _LIMB_OF[site] < 0}:
            self._move_trunk(trunk)
        for limb in range(len(LIMBS)):
            self._move_limb(limb, in_picture)

    def _move_trunk(self, goals: dict[int, FloatArray]) -> None:
        """The trunk turns about the hips, and then shifts as far as planted limbs allow."""
        low = {site: goal for site, goal in goals.items() if site in (_HIPS, *LIMBS[LEGS, 0])}
        high = {site: goal for site, goal in goals.items() if site not in low}
        shift = np.mean([goal - self.shown[site] for site, goal in (low or high).items()], 0)
        if high:
            self._lean(
                self.shown[list(high)].mean(0), np.mean(list(high.values()), 0) - bool(low) * shift
            )
            shift = shift if low else np.mean([goal - self.sites[s] for s, goal in high.items()], 0)
        staying = [
            limb for limb in np.flatnonzero(self.in_contact) if LIMBS[limb, 2] not in self.goals
        ]
        spans = self.sites[LIMBS[staying, 0]] - self.shown[LIMBS[staying, 2]]
        shares = np.linspace(1, 0, 41)
        stretch = length(spans + shares[:, None, None] * shift) - self._sizes[staying].sum(1)
        share = shares[((stretch < _GIVE).all(1) | (shares == 0)).argmax()]
        self.sites += share * shift
        for site, goal in goals.items():
            self.sites[site] = goal - (1 - share) * shift

    def _lean(self, point: FloatArray, goal: FloatArray) -> None:
        """Turns the upper body about the hips, so that one of its points heads for a goal."""
        hips, upper = self.sites[_HIPS], SKELETON.lineage[:, sites("Spine")[0]] > 0
        turn = rot.between(point - hips, goal - hips)
        self.sites[upper] = hips + (self.sites[upper] - hips) @ turn.T

    def _move_limb(self, limb: int, in_picture: bool) -> None:
        root, middle, end = LIMBS[limb]
        below = np.flatnonzero(SKELETON.lineage[:, end]).tolist()
        goals = {site: self.goals[site] for site in (middle, end) if site in self.goals}
        for site in (site for site in below if site in self.goals):  # such as the toes
            goals.setdefault(end, self.goals[site] + self.shown[end] - self.shown[site])
        if not goals and not self.in_contact[limb]:
            return
        if goals and len(goals) < 2:
            completed = self._completed(limb, goals, in_picture)
            if in_picture:
                goals = {site: completed[site] for site in goals}
                self.goals |= goals
            stays = self._pinned | ({end} if self.in_contact[limb] else set())
            others = {s: self.shown[s] if s in stays else completed[s] for s in (middle, end)}
        else:
            others = {middle: self.sites[middle], end: self.shown[end]}
        wanted = others | goals

        excess = length(wanted[end] - self.sites[root]) - self._sizes[limb].sum()
        if end in goals and limb in ARMS and excess > 2 * _GIVE:
            towards = min(excess, _LEAN) * unit(wanted[end] - self.sites[root])
            self._lean(self.sites[root].copy(), self.sites[root] + towards)
            self.leaned = True
        if end in goals or not goals:
            pole = wanted[middle] + self._bending[limb] * (not goals)
            bent = reach_for(self.sites[root], pole, wanted[end], self._sizes[limb])
        else:
            upper = self.sites[root] + self._sizes[limb, 0] * unit(
                wanted[middle] - self.sites[root]
            )
            bent = np.array([upper, upper + self._sizes[limb, 1] * unit(wanted[end] - upper)])
        for site, place in zip((middle, end), bent):
            short = goals[site] - place if site in goals else 0 * place
            place = place + unit(short) * min(float(length(short)), 2 * _GIVE)
            self.sites[below if site == end else site] += place - self.sites[site]

    def _completed(self, limb: int, goals: dict[int, FloatArray], in_picture: bool) -> FloatArray:
        """The sites, with the limb's other joint where sparse lifting puts it."""
        start, errors = self.sites.copy(), np.full((len(SITES), 3), _KNOWN)
        errors[LIMBS[limb, 1:]] = _FREE
        (_, middle, end), root = LIMBS[limb], self.sites[LIMBS[limb, 0]]
        [(site, goal)] = goals.items()
        errors[site] = (_KNOWN, _KNOWN, _FREE if in_picture else _KNOWN)
        # The start is the limb swung towards its goal, so that it bends the way that it did.
        swung = (
            root + (start[[middle, end]] - root) @ rot.between(start[site] - root, goal - root).T
        )
        start[[middle, end]] = (
            reach_for(root, swung[0] + self._bending[limb], goal, self._sizes[limb])
            if site == end
            else swung
        )
        known = errors[JOINTS, 0] == _KNOWN
        fitted = self._lifting.completed(start[JOINTS], errors[JOINTS], known)
        start[LIMBS[limb, 1:]] = (fitted - fitted[TORSO[limb]] + root)[LIMB_JOINTS[limb, 1:]]
        if in_picture:
            eye = -self._lifting.centres[0] - self._lifting.image.distance[0] * rot.Z
            start[site] = eye + (goal - eye) * (start[site] - eye)[2] / (goal - eye)[2]
        return start


def _pin(
    take: Take, frame: int, limb: int | None, poser: _Poser, turned: Mapping[int, FloatArray]
) -> Pin:
    """The pin of one limb or of the whole body. It keeps what an earlier one on this frame held."""
    name, performance = None if limb is None else LIMB_NAMES[limb], take.performance
    # Its pose is the best guess, changed as the animator changed the solved one.
    unedited = performance.in_view(frame, performance.unedited[frame : frame + 1].places()[0])
    change = (poser.sites - unedited)[JOINTS]
    pose = performance.lifting.joints[frame] + change
    earlier = next((pin for pin in poser.earlier if pin.limb == name), Pin(0, 0, name, 0, None))
    kept = {SITES.index(goal.site): poser.sites[SITES.index(goal.site)] for goal in earlier.goals}
    goals = [
        Goal(SITES[site], *as_points(np.array([wanted, poser.sites[site]])))
        for site, wanted in sorted((kept | poser.goals).items())
        if limb in (None, _LIMB_OF[site])
    ]
    orientations = {each.bone: each for each in earlier.orientations} | {
        BONES[bone]: Orientation(BONES[bone], tuple(rot.to_quaternion(turn).round(5).tolist()))
        for bone, turn in turned.items()
        if limb in (None, _LIMB_OF[bone])
    }

    first, last = spread(take, frame, pose, limb)
    shot, around = shot_at(take, frame), round(SPREAD_S * take.timeline.rate) - SETTLE
    furthest = slice(max(frame - around, shot.start), min(frame + around + 1, shot.stop))
    rises = change[ENDS] @ performance.alignment.axes[frame, 2]
    planted, raised = [], []
    for each, end in enumerate(LIMBS[:, 2]):
        stance = stance_at(performance, furthest, frame, each)
        pinned = any(SKELETON.lineage[SITES.index(goal.site), end] for goal in goals)
        if pinned and stance.stop > stance.start and rises[each] < _LIFTED:
            first, last = min(first, stance.start), max(last, stance.stop - 1)
            planted.append(LIMB_NAMES[each])
            raised += [LIMB_NAMES[each]] * bool(rises[each] > _RAISED)
    start, end, time = take.timeline.seconds([first, last, frame]).tolist()
    return Pin(
        start,
        end,
        name,
        time,
        as_points(pose),
        fades=True,
        goals=tuple(goals),
        orientations=tuple(orientations[bone] for bone in sorted(orientations)),
        planted=tuple(planted),
        raised=tuple(raised),
    )
