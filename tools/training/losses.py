"""What the proposal network is trained to minimise, and the figures that it is judged by."""

import torch
from torch import Tensor
from torch.nn import functional

from solocap.core.body import BONES, LIMB_NAMES, LIMBS

from ..synthetic.devices import DEVICE

Tensors = dict[str, Tensor]

# Metres of joint error that one unit of each term is worth.
WEIGHTS = {
    "joints": 1.0,
    "steps": 0.7,
    "acceleration": 0.35,
    "speed": 0.3,
    "lengths": 0.2,
    "directions": 0.05,
    "bends": 0.03,
    "reach": 0.03,
    "flexion": 0.018,
    "shift": 0.25,
    "depth": 0.15,
    "depth steps": 0.3,
    "axes": 0.12,
    "velocity": 0.08,
    "up": 0.12,
    "contacts": 0.008,
    "proportions": 0.08,
    "errors": 0.006,
}
# Nothing but their axes shows how the hips, head, hands and feet are turned.
_AXES_WORTH = torch.tensor(
    [1.0 if bone.endswith(("Head", "Hand", "Foot", "Hips")) else 0.4 for bone in BONES],
    device=DEVICE,
)
_BEYOND_ROOT = torch.tensor([0.0, 1.0, 1.0], device=DEVICE)  # of the joints of a limb
# Knees bend and stretch in every step, and would drown the rare strikes.
_LIMB_WORTH = torch.tensor([0.3 if "leg" in name else 1.0 for name in LIMB_NAMES], device=DEVICE)
_AROUND = 10  # frames on each side, over which a limb's range is taken
_WORKING, _NEAR_EXTREME = 0.6, 0.25  # radians: the range from which a limb works, and from its end
# In fine-tuning: the share of its weight with which each output is held to the first network's.
_RETAINED = {"joints": 0.8, "axes": 0.5, "depth": 1.0, "velocity": 1.0, "up": 0.8}
_RETAINED |= {"contacts": 0.7, "proportions": 1.0}
_BENT, _FAST = 1.0, 0.1  # radians, and metres a frame


def norm(vectors: Tensor) -> Tensor:
    """Lengths, with a gradient at zero."""
    return (vectors.square().sum(-1) + 1e-6).sqrt()


def limb_bones(joints: Tensor) -> Tensor:
    """The upper and lower bones (..., limbs, 2, 3) of joints (..., JOINTS, 3)."""
    return joints.unflatten(-2, LIMBS.shape).diff(dim=-2)


def _bends(directions: Tensor) -> Tensor:
    upper, lower = directions.unbind(-2)
    return 2 * torch.atan2(norm(upper - lower), norm(upper + lower))


def _extremes(bends: Tensor) -> tuple[Tensor, Tensor]:
    """The least and the most of `bends` (windows, frames, limbs) in the frames around each."""
    less, most = (
        functional.max_pool1d(each.mT, 2 * _AROUND + 1, 1, _AROUND).mT for each in (-bends, bends)
    )
    return -less, most


def _near_least(bends: Tensor) -> Tensor:
    """Weights (windows, frames, limbs) on the moments when a working limb has its least value."""
    least, most = _extremes(bends)
    working = (most - least - _WORKING).clamp(0, 1) * _LIMB_WORTH
    return (1 - (bends - least) / _NEAR_EXTREME).relu() * working


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean. Axes that `weights` lack at their end are averaged plainly."""
    values = values.reshape(*weights.shape, -1).mean(-1)
    return (values * weights).sum() / (weights.sum() + 1e-6)


def _compare(out: Tensors, true: Tensors) -> tuple[list[Tensor], ...]:
    """The network's and then the true centred joints, bone lengths, directions and speeds."""
    joints = [each["joints"] - each["joints"].mean(2, keepdim=True) for each in (out, true)]
    bones = [limb_bones(each) for each in joints]
    lengths = [norm(each) for each in bones]
    directions = [each / size[..., None] for each, size in zip(bones, lengths)]
    return joints, lengths, directions, [norm(each.diff(dim=1)) for each in joints]


def losses(out: Tensors, true: Tensors) -> Tensors:
    """Each term of `WEIGHTS`, before its weight.

    Position errors alone are least for the average of all possible poses, whose limbs are short,
    bent and slow. The terms on length, bend and speed ask for a pose that a body can take.
    """
    seen = true["seen"]
    counts = 0.3 + 0.7 * seen
    joints, lengths, directions, speeds = _compare(out, true)
    miss, true_bends = joints[0] - joints[1], _bends(directions[1])
    bends = (_bends(directions[0]) - true_bends).abs()
    depth, velocity, up = (norm(out[name] - true[name]) for name in ("depth", "velocity", "up"))
    contacts = functional.binary_cross_entropy_with_logits(
        out["contacts"], true["contacts"], reduction="none"
    )

    # The expected errors are fitted to the errors made, without excusing them.
    joint_errors = torch.stack([norm(miss[..., :2]), norm(miss[..., 2:])], -1).detach()
    other_errors = torch.stack([depth, velocity, up], -1).detach()
    surprise = [
        (errors / out[name].exp() + out[name]).mean()
        for name, errors in (("joint_error", joint_errors), ("other_error", other_errors))
    ]
    return {
        "joints": _mean(norm(miss), counts),
        "steps": _mean(norm(miss.diff(dim=1)), counts[:, 1:]),
        "acceleration": _mean(norm(miss.diff(2, dim=1)), counts[:, 1:-1]),
        "speed": _mean((speeds[0] - speeds[1]).abs(), seen[:, 1:]),
        "lengths": _mean((lengths[0] - lengths[1]).abs(), counts),
        "directions": _mean(norm(directions[0] - directions[1]), counts),
        "bends": _mean(bends, counts),
        "reach": _mean(bends, _near_least(true_bends) * seen[..., None]),
        "flexion": _mean(bends, _near_least(-true_bends) * seen[..., None]),
        "shift": _mean(norm((out["joints"] - true["joints"]).mean(2)), seen),
        "depth": _mean(depth, seen),
        "depth steps": _mean((out["depth"] - true["depth"]).diff(dim=1).abs(), seen[:, 1:]),
        "axes": _mean(norm((out["axes"] - true["axes"]).flatten(-2)) * _AXES_WORTH, counts),
        "velocity": _mean(velocity, counts),
        "up": _mean(up, counts),
        "contacts": _mean(contacts.sum(-1), counts),
        "proportions": (out["proportions"] - true["proportions"]).abs().mean(),
        "errors": surprise[0] + 0.5 * surprise[1],
    }


def retained(out: Tensors) -> Tensors:
    """The outputs that `retention` compares with, under the names that they have in a batch."""
    return {f"first {name}": out[name] for name in _RETAINED}


def retention(out: Tensors, true: Tensors) -> Tensor:
    """The distance from the answers of the network that is being fine-tuned (distillation).

    Distances are not squared, so an answer moves only where the examples agree that it is wrong.
    The small gains that the noise model alone allows would be losses on the real detector.
    A limb that works is let go.
    """
    change = {name: out[name] - true[f"first {name}"] for name in _RETAINED}
    bends, first_bends, true_bends = (
        _bends(functional.normalize(limb_bones(joints), dim=-1))
        for joints in (out["joints"], true["first joints"], true["joints"])
    )
    least, most = _extremes(true_bends)
    working = (most - least - _WORKING).clamp(0, 1) * _LIMB_WORTH
    weights = 1 - (working[..., None] * _BEYOND_ROOT).flatten(-2)
    sizes = {name: norm(change[name]) for name in ("depth", "velocity", "up")} | {
        "joints": norm(change["joints"]) * weights,
        "axes": norm(change["axes"].flatten(-2)) * _AXES_WORTH,
        "contacts": change["contacts"].abs(),
        "proportions": change["proportions"].abs(),
    }
    held = torch.stack([WEIGHTS[n] * _RETAINED[n] * size.mean() for n, size in sizes.items()]).sum()
    return held + WEIGHTS["bends"] * ((bends - first_bends).abs() * (1 - working)).mean()


def figures(out: Tensors, true: Tensors) -> dict[str, float]:
    """Errors in units that can be read. A positive bias is a limb that is too bent."""
    terms, seen = losses(out, true), true["seen"][..., None]
    _, _, directions, speeds = _compare(out, true)
    bends, true_bends = map(_bends, directions)
    fast = (speeds[1] > _FAST) * seen[:, 1:]
    values = {f"{name}_mm": 1000 * terms[name] for name in ("joints", "acceleration")} | {
        "limb_deg": terms["directions"].rad2deg(),
        "reach_deg": terms["reach"].rad2deg(),
        "reach_bias_deg": _mean(bends - true_bends, _near_least(true_bends) * seen).rad2deg(),
        "bent_bias_deg": _mean(bends - true_bends, (true_bends > _BENT) * seen).rad2deg(),
        "fast_speed_%": 100 * _mean(speeds[0], fast) / _mean(speeds[1], fast),
        "up_deg": terms["up"].rad2deg(),
        "velocity_mm": 100 * terms["velocity"],
    }
    return {name: round(value.item(), 1) for name, value in values.items()}
