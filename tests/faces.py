"""Makes up faces: as the detector's landmarks, and as drawn pictures."""

import cv2
import numpy as np

from solocap.core.evidence.faces import IRISES, STEPS, FaceTrack, landmarks, line
from solocap.core.face.curves import CURVES, named
from solocap.core.models import weights_of


def shapes(frames, **weights):
    """(frames, LANDMARKS, 3) of the average face with these curves, seen from the front."""
    model, curves = weights_of("face"), np.zeros((frames, len(CURVES)))
    for name, values in weights.items():
        curves[:, named(name)] = np.reshape(values, (-1, 1))
    moved = (curves @ model["basis"]).reshape(frames, -1, 2)
    return model["template"] + np.pad(moved, ((0, 0), (0, 0), (0, 1)))


def closed(points, name, shares):
    """The faces with the eye's or the inner lips' line flattened by these shares."""
    points, own = points.copy(), line(name)[:-1]
    heights = points[:, own, 1]
    points[:, own, 1] += np.reshape(shares, (-1, 1)) * (heights.mean(1, keepdims=True) - heights)
    return points


def track_of(points, centre=(640, 360), noise=0.0):
    """The faces as the detector gives them, in upright crops of 300 pixels."""
    count, points = len(points), points + np.random.default_rng(0).normal(0, noise, points.shape)
    crops = np.tile(centre, (count, 1)), np.tile((0.0, -150), (count, 1))
    return FaceTrack(
        ((points - (0, 0.4, 0)) * STEPS / 2).astype("i2"), *crops, np.full(count, 25.0)
    )


def draw(picture, points, between_eyes, size):
    """Paints one face, whose eyes are `size` pixels apart. Returns its landmarks' pixels."""
    pixels = points[:, :2] * size + between_eyes

    def fill(name, colour):
        cv2.fillPoly(picture, [(16 * pixels[line(name)]).astype("i4")], colour, cv2.LINE_AA, 4)

    fill("outline", (215, 165, 135))
    fill("nostrils", (140, 95, 80))
    fill("outer_lips", (175, 95, 90))
    fill("inner_lips", (40, 15, 15))
    for side, iris in zip(("left", "right"), pixels[landmarks(*IRISES)]):
        fill(f"{side}_brow", (70, 45, 30))
        fill(f"{side}_eye", (235, 230, 225))
        cv2.circle(picture, iris.round().astype(int).tolist(), round(0.08 * size), (45, 30, 20), -1)
    return pixels
