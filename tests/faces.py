"""Makes up faces, as the detector's landmarks."""

import numpy as np

from solocap.core.evidence.faces import STEPS, FaceTrack, line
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
