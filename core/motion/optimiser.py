"""Minimises a sum of terms over a skeleton's motion, by the Levenberg-Marquardt method.

A residual spans three frames at most, so the normal equations are banded. Their blocks come from
the composite-rigid-body algorithm, with each site's curvature in the place of its mass.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..geometry import rotations as rot
from ..geometry.arrays import BoolArray, FloatArray, IntArray, dot, length
from ..geometry.banded import BANDWIDTH, Banded, add_rows
from ..geometry.skeleton import ROOT_DOFS, State
from .term import Couplings, Linearised, Residuals, Term, Variable

_WINDOW, _LOOK_AHEAD = 360, 45  # frames; windows keep memory constant in a long clip
_FRAMES_IN_CACHE = 16
_DAMPINGS, _HELD = (3.0, 300.0, 3e4, 3e6), 1e15  # each is tried if the one before fails
_LONGEST_STEP = 0.5  # radians
_NEIGHBOURS = 3  # frames each way that are solved again with one that has not converged


@dataclass(frozen=True)
class Convergence:
    """When to stop. A frame has converged once a step moves none of its sites by `tolerance`."""

    iterations: int = 10
    tolerance: float = 0.002  # metres


def cost(state: State, terms: Sequence[Term]) -> float:
    """The objective's value."""
    return sum(term.linearise(state, np.arange(len(state))).cost for term in terms)


def solve(
    state: State,
    terms: Sequence[Term],
    free: BoolArray | None = None,
    convergence: Convergence | None = None,
) -> State:
    """The state that minimises the terms, from this first guess.

    `free` (frames, step size) marks the numbers that may change. By default all may.
    """
    state = state[np.arange(len(state))]
    for _ in descend(state, terms, free, convergence or Convergence()):
        pass
    return state[:]


def descend(
    state: State, terms: Sequence[Term], free: BoolArray | None, convergence: Convergence
) -> Iterator[None]:
    """Lowers the cost by changing the state's arrays in place, and yields after each step."""
    free = np.ones((len(state), state.skeleton.step_size), bool) if free is None else free
    unknowns = np.flatnonzero(free.any(0))
    matrix = Banded(min(len(state), _WINDOW + _LOOK_AHEAD + 2 * BANDWIDTH), len(unknowns))
    for start in range(0, max(len(state) - _LOOK_AHEAD, 1), _WINDOW):
        allowed = np.zeros(len(state), bool)
        allowed[start : start + _WINDOW + _LOOK_AHEAD] = True
        active = allowed = allowed & free.any(1)
        for _ in range(convergence.iterations):
            # The held frames around each active run carry every residual that reaches into it.
            frames = np.flatnonzero(maximum_filter1d(active, 2 * BANDWIDTH - 1))
            before, held = state[frames], ~(free[:, unknowns] & active[:, None])[frames]
            step = partial(_step, unknowns=unknowns, held=held, matrix=matrix)
            if not len(frames) or not (after := _lower(before, terms, frames, step)):
                break
            state.assign(frames, after)
            yield
            moved = np.zeros_like(allowed)
            moved[frames] = (
                length(after.positions - before.positions).max(1) > convergence.tolerance
            )
            active = allowed & maximum_filter1d(moved, 2 * _NEIGHBOURS + 1)


def _lower(
    state: State, terms: Sequence[Term], frames: IntArray, step_from: Callable[..., FloatArray]
) -> State | None:
    """A state of lower cost, or None if no step gives one."""

    def linearise(at: State) -> tuple[list[Linearised], float]:
        residuals = [term.linearise(at, frames) for term in terms]
        return residuals, sum(each.cost for each in residuals)

    residuals, start = linearise(state)
    for damping in _DAMPINGS:
        trial = state.stepped(step_from(state, residuals, damping))
        after, reached = linearise(trial)
        if reached < start:
            return trial
        # A good step can break a stiff term, such as a locked foot, by its second-order error.
        corrected = trial.stepped(step_from(trial, after, damping))
        if linearise(corrected)[1] < start:
            return corrected
    return None


def _step(
    state: State,
    residuals: Sequence[Linearised],
    damping: float,
    unknowns: IntArray,
    held: BoolArray,
    matrix: Banded,
) -> FloatArray:
    """The Gauss-Newton step (frames, step size), which moves the `unknowns` that are not `held`."""
    blocks = matrix.blocks[: len(state)]
    gradient = normal_equations(state, residuals, unknowns, blocks)
    diagonal = np.arange(gradient.shape[1])
    blocks[:, diagonal, 0, diagonal] += np.where(held, _HELD, damping)
    step = np.zeros((len(state), state.skeleton.step_size))
    step[:, unknowns] = -matrix.solve(gradient) * ~held
    step[:, 3:] = step[:, 3:].clip(-_LONGEST_STEP, _LONGEST_STEP)
    return step


def normal_equations(
    state: State, linearised: Sequence[Linearised], unknowns: IntArray, blocks: FloatArray
) -> FloatArray:
    """Writes J^T J into a `Banded` matrix's `blocks`, and returns J^T r (frames, unknowns)."""
    skeleton, count = state.skeleton, len(state)
    residuals = [each for each in linearised if isinstance(each, Residuals)]
    bone_count, dofs = skeleton.bone_count, len(skeleton.dof_bones)
    site_gradient, site_curvature = _sum(residuals, Variable.POSITION, state.positions.shape)
    bone_gradient, bone_curvature = _sum(residuals, Variable.ROTATION, (count, bone_count, 3))
    angle_gradient, angle_curvature = _sum(residuals, Variable.ANGLE, (count, dofs, 1))

    # What lies below each unknown's bone, and how each such site moves with its bone's velocity.
    bones = skeleton.step_bones[unknowns]
    carriers, places = np.unique(bones, return_inverse=True)
    sites_below = skeleton.lineage[np.ix_(np.maximum(skeleton.parents, 0), carriers)].T
    bones_below = skeleton.lineage[:bone_count, carriers].T
    sites = np.flatnonzero(sites_below.any(0))
    sites_below, site_curvature = sites_below[:, sites], site_curvature[:, :, sites]
    levers = rot.cross_matrix(state.root[:, None] - state.positions[:, sites])
    motions = np.concatenate([np.broadcast_to(np.eye(3), levers.shape), levers], -1)
    above = bones_below[np.ix_(places, bones)] > 0
    below, twists = above.T & ~above, state.twists(unknowns)
    angles = np.flatnonzero(unknowns >= ROOT_DOFS)
    own_angles = unknowns[angles] - ROOT_DOFS

    for start, gap in product(range(0, count, _FRAMES_IN_CACHE), range(BANDWIDTH)):
        now = slice(start, max(min(start + _FRAMES_IN_CACHE, count - gap), start))
        then = slice(now.start + gap, now.stop + gap)
        own = motions[now].swapaxes(-1, -2) @ (site_curvature[gap, now] @ motions[then])
        inertia = _summed(sites_below, own)
        inertia[..., 3:, 3:] += _summed(bones_below, bone_curvature[gap, now])
        inertia = inertia[:, places]
        # Two degrees of freedom meet in what lies below the lower of them.
        block = blocks[now, :, gap]
        np.copyto(
            block,
            twists[now] @ (inertia @ twists[then, :, :, None])[..., 0].swapaxes(1, 2),
            where=above,
        )
        np.copyto(
            block,
            (twists[now, :, None] @ inertia)[:, :, 0] @ twists[then].swapaxes(1, 2),
            where=below,
        )
    for gap in range(BANDWIDTH):
        blocks[:, angles, gap, angles] += angle_curvature[gap, ..., 0, 0][:, own_angles]

    wrenches = sites_below @ rot.rotate(motions.swapaxes(-1, -2), site_gradient[:, sites])
    wrenches[..., 3:] += bones_below @ bone_gradient
    gradient = dot(twists, wrenches[:, places])
    gradient[:, angles] += angle_gradient[:, own_angles, 0]

    if coupled := [each for each in linearised if isinstance(each, Couplings) and len(each)]:
        rows = Couplings.joined(coupled)
        forces = rot.rotate(motions[rows.frames].swapaxes(-1, -2), rows.jacobian[:, sites])
        jacobian = dot(twists[rows.frames], (sites_below @ forces)[:, places])
        add_rows(blocks, gradient, rows.frames, rows.values, jacobian)
    return gradient


def _summed(members: FloatArray, matrices: FloatArray) -> FloatArray:
    """The sums (frames, groups, n, n) of `matrices` (frames, items, n, n) over groups of items."""
    frames, items, size, _ = matrices.shape
    sums = members @ matrices.reshape(frames, items, size * size)
    return sums.reshape(frames, len(members), size, size)


def _sum(
    residuals: Sequence[Residuals], variable: Variable, shape: tuple[int, ...]
) -> tuple[FloatArray, FloatArray]:
    """J^T r (frames, items, n) and J^T J (gap, frames, items, n, n) in one kind of variable."""
    gradient, curvature = np.zeros(shape), np.zeros((BANDWIDTH, *shape, shape[-1]))
    diagonal = np.zeros(curvature.shape[:3])
    for each in (each for each in residuals if each.variable is variable):
        jacobian, rows = each.jacobian, len(each.values)
        if jacobian.ndim == 2:
            slope, square, total = jacobian[..., None] * each.values, jacobian**2, diagonal
        else:
            transposed = jacobian.swapaxes(-1, -2)
            slope, square, total = (
                rot.rotate(transposed, each.values),
                transposed @ jacobian,
                curvature,
            )
        for first, tap in enumerate(each.stencil):
            gradient[first : first + rows, each.items] += tap * slope
            for gap, other in enumerate(each.stencil[first:]):
                total[gap][first : first + rows, each.items] += tap * other * square
    for axis in range(shape[-1]):
        curvature[..., axis, axis] += diagonal
    return gradient, curvature
