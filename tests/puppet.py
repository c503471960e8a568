"""Simple scripted motion, filmed as exact keypoints, so that tests know the truth."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from solocap.core.body import Body
from solocap.core.evidence.camera import Lens
from solocap.core.evidence.hands import HandTrack
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.evidence.tracks import Evidence
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import ease, length, unit
from solocap.core.hands.skeleton import MIRRORS, directions_of, from_wrists

FPS = 30.0
SIZE = (1920, 1080)
HIP, KNEE, ANKLE, SHOULDER, ELBOW, WRIST = np.arange(12).reshape(2, 6).T
_SIDES = np.array([1.0, -1.0])[:, None]


def _middle(start, end, upper, lower, towards):
    reach = np.minimum(length(end - start), upper + lower - 1e-4)[..., None]
    along = (reach**2 + upper**2 - lower**2) / (2 * reach)
    axes = rot.frame(end - start, towards)
    middle = start + along * axes[..., 0] + np.sqrt(upper**2 - along**2) * axes[..., 1]
    return np.stack([start, middle, start + reach * axes[..., 0]], -2)


def pose(pelvis, ankles, wrists=None, lean=0.0):
    """Joints (frames, 12, 3) of a body that faces -Y. `wrists` are relative to the shoulders."""
    lean = np.broadcast_to(lean, len(pelvis))
    trunk = 0.5 * np.column_stack([0 * lean, -np.sin(lean), np.cos(lean)])
    hips = pelvis[:, None] + 0.095 * _SIDES * rot.X
    shoulders = (pelvis + trunk)[:, None] + 0.17 * _SIDES * rot.X
    wrists = hanging_arms(len(pelvis)) if wrists is None else wrists
    legs = _middle(hips, ankles, 0.42, 0.415, -rot.Y)
    arms = _middle(shoulders, shoulders + wrists, 0.275, 0.25, unit(np.array([0, 1, -0.8])))
    return np.concatenate([legs, arms], -2).reshape(-1, 12, 3)


def hanging_arms(frames):
    return np.tile(np.array([0, -0.06, -0.505]) + 0.06 * _SIDES * rot.X, (frames, 1, 1))


def planted(frames):
    return np.tile(0.12 * _SIDES * rot.X + 0.075 * rot.Z, (frames, 1, 1))


def standing(heights, back=0.0):
    heights = np.asarray(heights, float)
    return np.column_stack([0 * heights, back + 0 * heights, heights])


def turned(joints, degrees):
    angles = np.radians(np.broadcast_to(degrees, len(joints)))
    return joints @ rot.inverse(rot.from_vector(angles[:, None] * rot.Z))


def walk(seconds=3.0, speed=1.1, heading=90):
    """Through the origin; heading 0 is towards the camera, and 90 across its view."""
    time = np.arange(int(seconds * FPS)) / FPS
    cycle, stance = 1.1, 0.6
    phase = time[:, None] / cycle + (0, 0.5)
    swing = np.clip((phase % 1 - stance) / (1 - stance), 0, 1)
    ahead = speed * cycle * (phase // 1 + ease(swing) + stance / 2 - (0, 0.5))
    heel = 0.075 + 0.13 * np.sin(np.pi * swing**0.8) ** 2
    ankles = np.stack([0.08 * _SIDES.T + 0 * ahead, -ahead, heel], -1)
    pelvis = standing(0.865 + 0.035 * np.cos(4 * np.pi * (phase[:, 0] - 0.3)), -speed * time)
    wrists = hanging_arms(len(time))
    wrists[..., 1] += 0.17 * np.cos(2 * np.pi * phase)
    wrists = unit(wrists) * 0.505
    return turned(pose(pelvis, ankles, wrists, 0.03) + speed * seconds / 2 * rot.Y, heading)


def squat():
    depth = np.sin(np.linspace(0, np.pi, 70)) ** 2
    depth = np.concatenate([np.zeros(15), depth, np.zeros(15)])
    wrists = hanging_arms(100) + depth[:, None, None] * (0, -0.42, 0.4)
    return turned(
        pose(standing(0.9 - 0.4 * depth, 0.2 * depth), planted(100), wrists, 0.6 * depth), 50
    )


JUMP_FLIGHT = slice(40, 55)


def jump():
    time = np.arange(15) / FPS
    flight = 9.81 / 2 * time * (0.5 - time)
    dip = -0.24 * np.sin(np.pi * np.linspace(0, 1, 16, endpoint=False) ** 1.7)
    rise = np.concatenate([np.zeros(24), dip, flight, [0], dip[::-1], np.zeros(24)])
    ankles = planted(len(rise)) + rise.clip(0)[:, None, None] * rot.Z
    crouch = -rise.clip(None, 0)
    return turned(pose(standing(0.9 + rise, 0.5 * crouch), ankles, lean=2.2 * crouch), 40)


def punch():
    """A guard held for two seconds, then a left jab that takes five frames to land."""
    frames = np.arange(100)
    out = ease((frames - 60) / 5) - ease((frames - 67) / 9)
    wrists = np.tile(np.array([0, -0.26, 0.02]) - 0.04 * _SIDES * rot.X, (100, 1, 1))
    wrists[:, 0, 1] -= 0.25 * out
    return turned(pose(standing(np.full(100, 0.88)), planted(100), wrists, 0.08), -65)


def grip(frames=40, apart=0.08):
    """Both hands swing up and down in front of the chest, with the wrists `apart` metres apart."""
    wrists = np.tile(
        np.array([0, -0.38, -0.15]) + (apart / 2 - 0.17) * _SIDES * rot.X, (frames, 1, 1)
    )
    wrists[..., 2] += 0.15 * np.sin(np.arange(frames) / 6)[:, None]
    return pose(standing(np.full(frames, 0.9)), planted(frames), wrists)


def flailing(frames=75, seed=0, repeats=False):
    """Arms and hips that wander in all three directions, and so leave one camera in doubt."""
    noise = np.random.default_rng(seed).normal(size=(frames, 3, 3))
    wander = gaussian_filter1d(noise, 4, axis=0, mode="wrap" if repeats else "reflect") * 3.5
    wrists = unit(0.8 * wander[:, :2] + (0, -1, -0.3) + 0.7 * _SIDES * rot.X)
    wrists *= 0.38 + 0.1 * np.tanh(wander[:, :2, :1])
    pelvis = standing(np.full(frames, 0.8)) + 0.05 * wander[:, 2]
    return turned(pose(pelvis, planted(frames), wrists, 0.1), 20)


def pair():
    """An adult, and to their left and further away a child of three quarters the size."""
    return np.add(flailing(60), (-0.8, -0.3, 0)), 0.75 * flailing(60, seed=2) + (0.7, 0.7, 0)


def film(joints, eye=(0, -4.5, 1.2), pitch=0.0, roll=0.0, pan=0.0, focal=30.0, noise=0.0):
    """Evidence from a camera that looks along +Y, turned by `pan`, `pitch` and `roll` degrees."""
    count, lens = len(joints), Lens(focal, SIZE)
    pans = rot.from_vector(np.radians(np.broadcast_to(pan, count))[:, None] * rot.Z)
    ahead = pans @ np.array([0, np.cos(np.radians(pitch)), np.sin(np.radians(pitch))])
    axes = rot.from_vector(np.radians(roll) * rot.Z) @ rot.camera_axes(ahead, rot.Z)
    pixels, confidence = np.zeros((count, len(KEYPOINTS), 2)), np.zeros((count, len(KEYPOINTS)))
    pixels[:, :12] = lens.project((joints - np.reshape(eye, (-1, 1, 3))) @ rot.inverse(axes))
    pixels[:, :12] += np.random.default_rng(0).normal(0, noise, (count, 12, 2))
    confidence[:, :12] = 1
    matrix = np.array([[lens.pixels, 0, SIZE[0] / 2], [0, lens.pixels, SIZE[1] / 2], [0, 0, 1]])
    before = np.concatenate([axes[:1], axes[:-1]])
    background = matrix @ before @ rot.inverse(axes) @ np.linalg.inv(matrix)
    seen = Evidence.of_points(np.dstack([pixels, confidence]), np.arange(count) / FPS, SIZE, FPS)
    return altered(seen, homographies=background)


# Hands that are raised, with their palms towards the camera: from the T-pose to camera space.
PALMS = MIRRORS @ rot.frame(np.array([0, -1.0, 0]), rot.X) @ MIRRORS


def with_hands(evidence, fingers, noise=0.0):
    """The evidence with the landmarks of `PALMS` whose fingers have these angles."""
    landmarks = 500 * from_wrists(Body.standard(), directions_of(fingers)) @ rot.inverse(PALMS)
    landmarks += np.random.default_rng(0).normal(0, noise, landmarks.shape)
    wrists = np.full((len(fingers), 2, 2), np.divide(SIZE, 2))
    return altered(evidence, hands=HandTrack(wrists, landmarks, np.ones((len(fingers), 2))))


def altered(evidence, **changes):
    """The evidence with fields of its timeline, recording or track replaced."""
    parts = (evidence.timeline, evidence.recording, evidence.track)
    return Evidence(
        *(replace(part, **{k: v for k, v in changes.items() if hasattr(part, k)}) for part in parts)
    )


def with_lifted(take, **changes):
    """The take with fields of its lifting, its proposal or its image points replaced."""
    lifting = take.performance.lifting

    def changed(part):
        return replace(part, **{k: v for k, v in changes.items() if hasattr(part, k)})

    proposal = lifting.proposal if "joints" in changes else changed(lifting.proposal)
    lifting = replace(changed(lifting), proposal=proposal, image=changed(lifting.image))
    return take.revised(lifting=lifting)


def without(evidence, frames, points=slice(None)):
    confidence = evidence.track.confidence.copy()
    confidence[frames, points] = 0
    return altered(evidence, confidence=confidence)


def as_coco(evidence):
    width, height = evidence.recording.image_size
    rows = np.dstack([evidence.track.pixels, 2 * (evidence.track.confidence > 0)])[:, :12]
    return {
        "images": [{"id": i, "width": width, "height": height} for i in range(len(rows))],
        "annotations": [
            {"image_id": i, "category_id": 1, "keypoints": row.ravel().tolist()}
            for i, row in enumerate(rows)
        ],
        "categories": [{"id": 1, "name": "person", "keypoints": list(KEYPOINTS.names[:12])}],
    }


def pose_error(joints, truth):
    """Mean metres, after aligning each frame."""
    a, b = (x - x.mean(-2, keepdims=True) for x in (joints, truth))
    a = a @ rot.nearest(a.swapaxes(-1, -2) @ b)
    scale = (a * b).sum((-1, -2), keepdims=True) / (a * a).sum((-1, -2), keepdims=True)
    return length(scale * a - b).mean()


def not_solid(take):
    """The take without collisions on the character, so that limbs only point as the performer's."""
    return take.revised(motion=replace(take.motion, touches=None))
