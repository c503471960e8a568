"""Renders portraits of heads with OpenGL, and records what the face detector finds in them."""

from pathlib import Path
from typing import Any

import cv2
import moderngl
import numpy as np
from numpy.random import Generator

from solocap.blender_addon.footage.detectors.detector import Box
from solocap.blender_addon.footage.detectors.face_mesh import FaceMesh
from solocap.blender_addon.footage.tracking.face_tracker import SMALLEST, as_track
from solocap.blender_addon.system.files import replacing
from solocap.core.face.curves import CURVES, eye_rotations
from solocap.core.face.pose import FACING_CAMERA
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, unit

from .figures import DATA
from .heads import Head, Heads, any_expression, any_gaze
from .wardrobe import any_colour, vertex_normals

NEUTRAL, FRAMES = 6, 36  # of each person: the leading frames without an expression, and all
_PEOPLE = 50  # in a file
_SIDE, _VIEW = 256, 0.3  # pixels, and the metres that they show
_MIDDLE = np.array([0, 0, -0.03])  # of the face, from between the eyes
_SHADERS = Path(__file__).parent


class Studio:
    """Draws one person at a time, with their own colours, lights and backdrop."""

    def __init__(self, heads: Heads) -> None:
        self._heads = heads
        self._context = context = moderngl.create_standalone_context(backend="egl")  # type: ignore[arg-type]
        self._program = context.program(
            *((_SHADERS / f"portrait.{stage}").read_text() for stage in ("vert", "frag"))
        )
        corners = np.dstack([heads.corners, np.repeat(heads.materials[:, None], 3, 1)])
        unique, order = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
        self._used, self._copies = np.unique(unique[:, 0], return_inverse=True)
        self._triangles = np.searchsorted(self._used, heads.corners[..., 0])
        self._shapes = heads.shapes[:, self._used].reshape(len(CURVES), -1)
        fixed = np.hstack([heads.base[unique[:, 0]], heads.uvs[unique[:, 1]], unique[:, 2:]])
        self._moving = context.buffer(reserve=24 * len(unique))
        self._mesh = context.vertex_array(
            self._program,
            [
                (self._moving, "3f 3f", "position", "normal"),
                (context.buffer(fixed.astype("f4")), "3f 2f 1f", "rest", "uv", "material"),
            ],
            context.buffer(order.astype("i4")),
        )
        masks = [
            cv2.imread(str(DATA / f"mpfb2/textures/mpfb_{name}.jpg"), cv2.IMREAD_GRAYSCALE)
            for name in ("lips", "inside-mouth", "eyelids")
        ]
        texture = np.dstack([cv2.resize(np.array(mask)[::-1], (1024, 1024)) for mask in masks])
        context.texture((1024, 1024), 3, texture.tobytes()).use()
        self._target = context.simple_framebuffer((_SIDE, _SIDE))
        self._target.use()
        context.enable(moderngl.DEPTH_TEST)

    def _set(self, **uniforms: Any) -> None:
        for name, value in uniforms.items():
            self._program[name].write(np.ascontiguousarray(value, "f4"))  # type: ignore[union-attr]

    def seat(self, head: Head, rng: Generator) -> None:
        """Makes this the person who is drawn."""
        self._head, self._backdrop = head, any_colour(rng)
        skin = np.array([0.95, 0.76, 0.66]) ** rng.uniform(0.7, 2) * rng.uniform(0.45, 1.0)
        hair = np.array([0.5, 0.36, 0.25]) ** rng.uniform(0.6, 1.2) * rng.uniform(0.25, 0.95) ** 2
        self._set(
            skin=skin,
            hair=np.minimum(hair, 0.6 * skin),
            lips=skin * np.array([0.92, 0.7, 0.73]) ** rng.uniform(0.5, 2.5),
            iris=rng.dirichlet([2, 1, 1]) @ [[0.2, 0.11, 0.06], [0.25, 0.35, 0.42], [0.05] * 3],
            brow=rng.uniform((0.011, 0.001, 0.0022, 0.55), (0.019, 0.006, 0.005, 1)),
            look=[
                rng.uniform(0.028, 0.075),  # the hairline
                rng.uniform(0.2, 0.9) * (rng.random() < 0.25),  # a beard
                rng.uniform(0, 0.5),  # shadow on the lids
                rng.uniform(0.84, 0.91),  # the cosine of the iris's edge
            ],
            key=unit(rng.normal((0, -0.5, -0.9), 0.5)) * rng.uniform(0.2, 0.65),
            light=rng.uniform((0.25, 0.0), (0.5, 0.2)),
            distance=np.exp(rng.uniform(np.log(0.4), np.log(4))),
        )

    def draw(self, weights: FloatArray, rotation: FloatArray) -> IntArray:
        """RGB bytes of the head with this expression, turned into camera space."""
        shift = (weights.astype("f4") @ self._shapes).reshape(-1, 3)
        vertices = self._head.vertices[self._used] + shift
        moving = np.hstack([vertices, vertex_normals(vertices, self._triangles)])
        self._moving.write(moving[self._copies].astype("f4"))
        self._set(rotation=rotation.T, middle=_MIDDLE, view=_VIEW, eye=self._head.eyes[0])
        self._set(gaze=eye_rotations(weights)[0] @ -rot.Y)
        self._target.clear(*self._backdrop)
        self._mesh.render()
        return np.frombuffer(self._target.read(), "u1").reshape(_SIDE, _SIDE, 3)


def _filmed(picture: IntArray, side: int, quality: int) -> IntArray:
    """The picture as a camera with fewer pixels, and a codec, would leave it."""
    small = cv2.resize(cv2.blur(picture, (2, 2)), (side, side), interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.array(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _sitting(studio: Studio, mesh: FaceMesh, rng: Generator) -> dict[str, FloatArray]:
    """One person's frames. Those on which the detector fails are drawn again."""
    side = int(np.clip(np.exp(rng.uniform(np.log(1.2 * SMALLEST), np.log(400))), 0, _SIDE))
    usual, quality = rng.normal(0, np.radians([9, 3, 17])), int(rng.integers(50, 98))
    rows: list[dict[str, FloatArray]] = []
    for _ in range(3 * FRAMES):
        weights = any_gaze(rng) if len(rows) < NEUTRAL else any_expression(rng)
        turn = usual + rng.normal(0, np.radians([10, 7, 16])) * rng.uniform(0.2, 1.5)
        rotation = FACING_CAMERA @ rot.from_vector(turn)
        picture = _filmed(studio.draw(weights, rotation), side, quality)
        first = mesh.detect(picture, Box(np.full(2, side / 2), np.array([0, -0.4 * side])))
        if face := first and mesh.detect(picture, first.next_box):
            track = vars(as_track(face)[0])  # type: ignore[index]
            rows.append(track | {"weights": weights, "rotation": rotation})
        if len(rows) == FRAMES:
            return {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {}


def record_portraits(folder: Path, people: int) -> dict[str, FloatArray]:
    """Arrays (people, FRAMES, ...): a `FaceTrack`'s, and the true `weights` and `rotation`.

    They are kept in the folder, and reused while they are there.
    """
    paths = [folder / f"{number}.npz" for number in range(max(people // _PEOPLE, 1))]
    if missing := [path for path in paths if not path.exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        heads, mesh = Heads(), FaceMesh()
        studio = Studio(heads)
        for path in missing:
            rng, sittings = np.random.default_rng(int(path.stem)), list[dict[str, FloatArray]]()
            while len(sittings) < _PEOPLE:
                studio.seat(heads.head(rng), rng)
                sittings += filter(None, [_sitting(studio, mesh, rng)])
            arrays: dict[str, Any] = {n: [each[n] for each in sittings] for n in sittings[0]}
            with replacing(path) as unfinished:
                np.savez(unfinished, **arrays)
    files = [np.load(path) for path in paths]
    return {name: np.concatenate([file[name] for file in files]) for name in files[0]}
