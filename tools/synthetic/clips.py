"""Films held-out motion as ordinary videos. As a command, it makes a demo clip.

python -m tools.synthetic.clips MOCAP_FOLDER blender_addon/demo/demo.mp4
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

from solocap.blender_addon.footage.readers.video import write_video
from solocap.core.body import SKELETON, SOLES, Body
from solocap.core.evidence.camera import Lens
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, length

from ..motion_data.corpus import cached_corpus
from ..motion_data.sources import RATE
from .figures import MakeHuman, skinning_matrices
from .renderer import draw_lights, render, sample_surfaces, stack_meshes
from .wardrobe import dress

_LENS = Lens(35.0, (1280, 960))  # drawn at this size, and halved to smooth the edges
_POINTS = 400_000  # on the character
_TILE, _INSET = 0.75, 0.001  # metres
# The jumping jacks that open CMU take 14_06, a held-out subject, by their place in the corpus.
_DEMO_FRAMES, _DEMO_SEED = slice(93705, 93825), 7


class Stage:
    """A tiled floor before a camera on a tripod."""

    def __init__(self) -> None:
        self._people = MakeHuman()

    def film(
        self, body: Body, root: FloatArray, rotations: FloatArray, path: Path, rng: Generator
    ) -> None:
        """The camera looks along +Y, from far enough to see it all."""
        places = root[:, None] + body.place(rotations)
        middle = (root.min(0) + root.max(0)) / 2
        places -= (*middle[:2], np.percentile(places[:, SOLES, 2].min(1), 30))
        eye = np.array([0, -3.0 - 1.8 * length(root[:, :2] - middle[:2]).max(), 1.4])
        axes = rot.camera_axes(0.95 * rot.Z - eye, rot.Z)
        character = dress(self._people.figure(body, rng), body, rng)
        surfaces = sample_surfaces(stack_meshes([character], rng), _POINTS, _INSET)
        lights = torch.from_numpy(draw_lights(axes[None, :, 2], rng)).float()
        room, (width, height) = _room(eye, axes), _LENS.image_size

        def picture(points: FloatArray, turned: FloatArray) -> IntArray:
            shade = np.full(room.shape[:2], 255, "u1")
            for spot in _LENS.project((points[points[:, 2] < 1.0] * (1, 1, 0) - eye) @ axes.T):
                cv2.ellipse(shade, spot.astype(int), (45, 14), 0, 0, 360, (190,), -1)
            behind = room * (cv2.blur(shade, (45, 21))[..., None] / np.float32(255))
            seen = (points - eye) @ axes.T
            skins = skinning_matrices(body, seen - seen[0, 2] * rot.Z, axes @ turned)
            cameras = torch.tensor([[seen[0, 2], 2 * _LENS.pixels / width]]).float()
            square = render(surfaces, torch.from_numpy(skins)[None, None], lights, cameras, width)
            figure = square[0, :, (width - height) // 2 :][:, :height].permute(1, 2, 0).numpy()
            image = (255 * figure[..., :3] + (1 - figure[..., 3:]) * behind).astype("u1")
            return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

        write_video(map(picture, places, rotations), RATE, path)


def _room(eye: FloatArray, axes: FloatArray) -> IntArray:
    width, height = _LENS.image_size
    rays = _LENS.rays(np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1)) @ axes
    spots = eye + rays * (eye[2] / np.maximum(-rays[..., 2:], 1e-6))
    dark = (spots[..., :2] // _TILE).sum(-1, keepdims=True) % 2
    return np.where(
        spots[..., 1:2] < 6 * _TILE, (176, 168, 156) - 18 * dark, (205, 212, 218)
    ).astype("u1")


def facing_camera(
    root: FloatArray, rotations: FloatArray, turn: float
) -> tuple[FloatArray, FloatArray]:
    """The same motion, on average facing `turn` radians away from the stage's camera."""
    left = rotations[:, 0, :, 0].mean(0)
    spin = rot.from_vector((turn - np.arctan2(left[1], left[0])) * rot.Z)
    return root @ spin.T, spin @ rotations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    corpus = cached_corpus(arguments.mocap, Path("runs"))
    rotations = SKELETON.to_world(rot.from_quaternion(corpus.local[_DEMO_FRAMES]))
    motion = facing_camera(corpus.root[_DEMO_FRAMES], rotations, 0.4)
    Stage().film(Body.standard(), *motion, arguments.output, np.random.default_rng(_DEMO_SEED))


if __name__ == "__main__":
    main()
