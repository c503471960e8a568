"""Renders random shots and records what the detector reports on them.

A reel is a file of shots, seeded by its number. Reels that exist are skipped, so a run that was
stopped goes on where it was. Each shot is drawn on a canvas that follows the performer's hips, and
positions on it run from -1 to 1.
"""

from dataclasses import dataclass, fields
from enum import Enum
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from solocap.blender_addon.system.files import replacing
from solocap.core.body import Body, paired
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, length, smooth, unit

from ..motion_data.corpus import Corpus
from ..motion_data.shots import ShotDrawer, Shots, draw_proportions, film
from .batch_detector import SIDE, BatchDetector
from .devices import DEVICE, in_workers, joined
from .figures import MakeHuman, skinning_matrices
from .renderer import draw_lights, paint_scenery, render, sample_surfaces, stack_meshes
from .wardrobe import any_colour, dress

FRAMES = 54
CHARACTERS, SHOTS_EACH = 2, 8  # in a reel
_CANVAS, _HALF_CANVAS = 320, 1.25  # pixels, and metres at the hips
_POINTS, _INSET = 70_000, 0.003  # on a character, and metres
_EXPOSURES = 3
# As in the product's detector and tracker.
_MARGIN, _PRESENT, _LEAD, _SIZE_LAG = 1.25, 0.3, 0.6, 0.8

Scene = dict[str, Tensor]
_people = cache(MakeHuman)


@dataclass(frozen=True)
class Detections:
    """The detector's points on some `Shots`, with the same leading axes (shots, frames)."""

    rays: FloatArray  # (..., KEYPOINTS, 3), camera space
    confidence: FloatArray  # (..., KEYPOINTS)
    hints: FloatArray  # (..., KEYPOINTS, HINTS)


class Split(Enum):
    """What a reel is for."""

    HELD_OUT = 0  # subjects that nothing is trained on
    CALIBRATION = 1  # for the networks that learn from the proposal's errors on shots new to it
    TRAINING = 2

    @classmethod
    def of(cls, reel: int) -> "Split":
        return (
            cls.HELD_OUT if reel % 40 == 0 else cls.CALIBRATION if reel % 8 == 1 else cls.TRAINING
        )


def reel_files(folder: Path, split: Split) -> list[Path]:
    return [path for path in sorted(folder.glob("*.npz")) if Split.of(int(path.stem)) is split]


def load_reel(path: Path) -> tuple[Shots, Detections]:
    reel = np.load(path)
    shots, seen = (
        {field.name: reel[field.name] for field in fields(kind)} for kind in (Shots, Detections)
    )
    return Shots(**shots), Detections(**seen)


def _stage(corpus: Corpus, reel: int) -> Scene:
    """Draws a reel's shots, characters, lights and surroundings."""
    rng, count = np.random.default_rng(reel), CHARACTERS * SHOTS_EACH
    proportions = draw_proportions(np.zeros(CHARACTERS, bool), rng)
    bodies = [Body(each[0]) for each in proportions]
    characters = [dress(_people().figure(body, rng), body, rng) for body in bodies]
    drawer = ShotDrawer(corpus, corpus.chances(Split.of(reel) is Split.HELD_OUT), rng)
    shots = film(drawer.perform(proportions.repeat(SHOTS_EACH, 0), FRAMES), rng)

    middles = smooth(shots.root, 2, axis=1)
    axes, distance = rot.between(middles, rot.Z), length(middles)
    skins = skinning_matrices(Body(shots.proportions), shots.places, shots.rotations)
    shutter = rng.uniform(-0.3, 0.9, (count, 1, 1, 1, 1)).clip(0)  # in frames
    blurs = axes[:, :, None] @ np.gradient(skins, axis=1) * shutter
    skins[..., 3] -= middles[:, :, None]
    seen = shots.places @ rot.inverse(axes)
    spots = seen[..., :2] / seen[..., 2:].clip(0.1) * distance[..., None, None] / _HALF_CANVAS
    hips, shoulders = (spots[:, :, paired(name)].mean(2) for name in ("UpLeg", "Arm"))
    radius = _MARGIN * length(spots - hips[:, :, None]).max(-1, keepdims=True)
    bearing = middles[..., :2] / middles[..., 2:]
    slide = (bearing - bearing.mean(1, keepdims=True)) * distance[..., None] / _HALF_CANVAS

    def some(chance: float, *shape: int) -> FloatArray:
        return rng.random((count, *shape)) < chance

    # The picture's left, top, right and bottom. Some are upright, and some end at the waist.
    edges = np.where(some(0.25, 1), rng.uniform(0.5, 1.1, (count, 4)), 9.0)
    edges[:, 1::2] = rng.uniform(0.8, 1.8, (count, 2))
    edges[:, 3] = np.where(some(0.1), rng.uniform(-0.1, 0.65, count), edges[:, 3])
    # Bars before the performer: the normal, the offset along it, and half the width.
    turn = rng.uniform(0, np.pi, (count, 4))
    bars = np.arange(4) < rng.choice([0, 1, 4], (count, 1), p=[0.8, 0.1, 0.1])
    widths = bars * 0.008 * (16 / bars.sum(1, keepdims=True).clip(1)) ** rng.random((count, 1))
    # A bystander: the place, the inverse size, and whether they are behind or before the performer.
    side = rng.choice([-1, 1], count) * rng.uniform(0.35, 1.0, count)
    bystanders = [side, rng.normal(-0.05, 0.1, count), rng.uniform(0.95, 1.7, count)]
    arrays = {field.name: getattr(shots, field.name) for field in fields(shots)} | {
        "axes": axes,
        "skins": axes[:, :, None] @ skins,
        "blurs": blurs,
        "cameras": np.stack([distance, distance / _HALF_CANVAS], -1),
        "boxes": np.stack([hips, unit(shoulders - hips) * radius], 2),
        "lights": draw_lights(shots.up[:, 0], rng),
        "slide": slide + rng.uniform(-1, 1, (count, 1, 2)) * (2, 0.15),
        "edges": edges * (-1, -1, 1, 1),
        "bars": np.stack([np.cos(turn), np.sin(turn), rng.normal(0, 0.5, turn.shape), widths], -1),
        "bar_slide": slide,
        "bar_colours": np.array([any_colour(rng) ** 0.5 for _ in range(count)]),
        "bystanders": np.column_stack([*bystanders, some(0.15), some(0.025)]),
        "tints": np.exp(rng.normal(0, 0.15, (count, 2, 1)) + rng.normal(0, 0.05, (count, 2, 3))),
        # Blur, noise, haze and gamma.
        "optics": rng.uniform((-0.4, -0.01, -0.04, 0.75), (1.2, 0.025, 0.1, 1.2), (count, 4)).clip(
            0
        ),
    }
    scenery = np.array([paint_scenery(2 * _CANVAS, _CANVAS, rng) for _ in characters])
    tensors = {name: torch.from_numpy(np.array(a, "f4", order="C")) for name, a in arrays.items()}
    return tensors | stack_meshes(characters, rng) | {"scenery": torch.from_numpy(scenery)}


def _on_canvas(spots: Tensor, boxes: Tensor, mirror: Tensor) -> Tensor:
    """Where `spots` (shots, n, 2) of a crop lie. `boxes` (shots, 2, 2) hold its centre and up."""
    centre, up = boxes[:, :1], boxes[:, 1:]
    right = torch.stack([-up[..., 1], up[..., 0]], -1) * mirror
    return centre + spots[..., :1] * right - spots[..., 1:] * up


def _inside(spots: Tensor, edges: Tensor) -> Tensor:
    return ((spots > edges[:, None, :2]) & (spots < edges[:, None, 2:])).all(-1)


def _compose(
    scene: Scene, sprites: Tensor, boxes: Tensor, mirror: Tensor, slides: Tensor
) -> Tensor:
    """The crops (shots, 3, SIDE, SIDE) that the detector sees of one frame."""
    steps = (torch.arange(SIDE, device=boxes.device) + 0.5) * 2 / SIDE - 1
    pixels = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).reshape(1, -1, 2)
    spots = _on_canvas(pixels, boxes, mirror)

    def sample(images: Tensor, at: Tensor, padding: str = "zeros") -> Tensor:
        at = at.unflatten(1, (SIDE, SIDE))
        return functional.grid_sample(images, at, padding_mode=padding, align_corners=False)

    def over(top: Tensor, below: Tensor) -> Tensor:
        return top[:, :3] + (1 - top[:, 3:]) * below

    far, near = (spots + slides[:, None, i] for i in range(2))
    backdrop = torch.stack([far[..., 0] / 2.6, far[..., 1] / 1.3], -1)
    tints, others = scene["tints"][..., None, None], scene["bystanders"]
    image = sample(scene["scenery"], backdrop, "reflection") * tints[:, 0]
    other = sample(sprites.roll(SHOTS_EACH, 0), (near - others[:, None, :2]) * others[:, None, 2:3])
    behind, before = others[:, 3:, None, None, None].unbind(1)
    image = over(other * before, over(sample(sprites, spots), over(other * behind, image)))
    bars = scene["bars"][:, None]
    away = near[..., :1] * bars[..., 0] + near[..., 1:] * bars[..., 1] - bars[..., 2]
    barred = (away.abs() < bars[..., 3]).any(-1).reshape(-1, 1, SIDE, SIDE)
    image = torch.where(barred, scene["bar_colours"][..., None, None], image) * tints[:, 1]

    blur, noise, haze, gamma = scene["optics"][..., None, None, None].unbind(1)
    image = image + blur * (functional.avg_pool2d(image, 3, 1, 1) - image)
    image = (image.clamp(1e-4, 1) ** gamma * (1 - haze) + haze) + noise * torch.randn_like(image)
    return image.clamp(0, 1) * _inside(spots, scene["edges"]).reshape(-1, 1, SIDE, SIDE)


def _record(scene: Scene, detector: BatchDetector) -> Detections:
    """Follows every performer of a reel at once, as the product's tracker follows one."""
    surfaces = sample_surfaces(scene, _POINTS, _INSET)
    scenery = scene["scenery"].permute(0, 3, 1, 2).repeat_interleave(SHOTS_EACH, 0) / 255
    scene = scene | {"scenery": scenery}
    moments = ((torch.arange(_EXPOSURES) + 0.5) / _EXPOSURES - 0.5).to(DEVICE).view(-1, 1, 1, 1)
    mirrors = torch.tensor([1.0, -1.0], device=DEVICE)
    boxes, found = scene["boxes"][:, 0].contiguous(), []
    last = boxes[:, 0]
    for frame in range(FRAMES):
        skins = scene["skins"][:, frame, None] + moments * scene["blurs"][:, frame, None]
        cameras, mirror = scene["cameras"][:, frame].clone(), mirrors[frame % 2].clone()
        sprites = render(surfaces, skins, scene["lights"], cameras, _CANVAS)
        slides = torch.stack([scene[name][:, frame] for name in ("slide", "bar_slide")], 1)
        crops = _compose(scene, sprites, boxes, mirror, slides)
        points, framing, presence = detector.decode(detector.network(crops), frame % 2 == 1)
        points[..., :2] = _on_canvas(points[..., :2], boxes, mirror)
        points[..., 2] *= _inside(points[..., :2], scene["edges"]) & (presence[:, None] > _PRESENT)
        found.append(points)

        centre, top = _on_canvas(framing, boxes, mirror).unbind(1)
        up, truth = _MARGIN * (top - centre), scene["boxes"][:, min(frame + 1, FRAMES - 1)]
        size = (boxes[:, 1].norm(dim=1) / up.norm(dim=1).clamp(min=1e-3))[:, None] ** _SIZE_LAG
        boxes = torch.stack([centre + _LEAD * (centre - last), up * size], 1)
        # A performer who is lost is found again at once: finding people is not being recorded.
        strayed = (centre - truth[:, 0]).norm(dim=1) > truth[:, 1].norm(dim=1) * 2 / 3
        lost = strayed | (presence < _PRESENT)
        boxes = torch.where(lost[:, None, None], truth, boxes)
        last = torch.where(lost[:, None], truth[:, 0], centre)

    points = torch.stack(found, 1)
    rays = functional.pad(points[..., :2] / scene["cameras"][:, :, None, 1:], (0, 1), value=1.0)
    rays = (functional.normalize(rays, dim=-1)[..., None] * scene["axes"][:, :, None]).sum(-2)
    return Detections(*(a.cpu().numpy() for a in (rays, points[..., 2], points[..., 3:])))


def record_reels(corpus: Corpus, folder: Path, count: int) -> None:
    """Records those of the first `count` reels that the folder lacks."""
    missing = [reel for reel in range(count) if not (folder / f"{reel:04}.npz").exists()]
    if not missing:
        return
    scenes, detector = in_workers(partial(_stage, corpus), missing), BatchDetector(DEVICE)
    for reel, scene in zip(missing, scenes):
        torch.manual_seed(reel)
        arrays = vars(_record(joined([scene]), detector))
        arrays |= {field.name: scene[field.name].numpy() for field in fields(Shots)}
        with replacing(folder / f"{reel:04}.npz") as unfinished:
            np.savez(unfinished, **arrays)
        print(f"reel {reel + 1} of {count}", flush=True)
