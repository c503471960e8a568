"""Draws a skinned character with OpenGL, without a display, and paints scenery around it."""

import cv2
import moderngl
import numpy as np
from numpy.random import Generator

from solocap.core.body import BONES, Body
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, unit

from .wardrobe import Character, any_colour

_VERTEX_SHADER = """
#version 330
uniform mat4x3 bones[22];
uniform vec2 focal;
in vec3 position, normal, weights, indices;
in vec4 colour;
out vec3 facing, rest;
out vec4 paint;
void main() {
    mat4x3 skin = weights.x * bones[int(indices.x)] + weights.y * bones[int(indices.y)]
        + weights.z * bones[int(indices.z)];
    vec3 place = skin * vec4(position, 1.0);
    facing = mat3(skin) * normal;
    rest = position;
    paint = colour;
    gl_Position = vec4(focal * place.xy, place.z - 0.4, place.z);
}
"""
_FRAGMENT_SHADER = """
#version 330
uniform vec3 key, sky, weave;
uniform vec2 contrast;
in vec3 facing, rest;
in vec4 paint;
out vec4 pixel;
void main() {
    vec3 normal = normalize(facing);
    float fold = sin(dot(rest, weave) + 3.0 * sin(dot(rest.yzx, weave) * 0.4));
    float light = 0.3 + dot(normal, sky) + 0.2 * abs(normal.z) + max(dot(normal, key), 0.0);
    float sheen = 0.05 * pow(max(dot(normal, key), 0.0), 4.0);
    pixel = vec4(paint.rgb * light * (1.0 + paint.a * contrast.x * fold) + sheen + contrast.y, 1.0);
}
"""


class Renderer:
    def __init__(self, width: int, height: int) -> None:
        self._size = (width, height)
        self._gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        self._gl.gc_mode = "auto"
        self._gl.enable(moderngl.DEPTH_TEST)
        self._target = self._gl.simple_framebuffer(self._size)
        self._target.use()
        self._program = self._gl.program(_VERTEX_SHADER, _FRAGMENT_SHADER)

    def cast(self, character: Character, body: Body, up: FloatArray, rng: Generator) -> None:
        """Sets the character to draw, under random light. `up` is in camera space."""
        indices = np.argsort(-character.weights, axis=1)[:, :3]
        weights = np.take_along_axis(character.weights, indices, 1)
        weights /= weights.sum(1, keepdims=True)
        columns = [character.vertices, character.normals, weights, indices, character.colours]
        buffer = self._gl.buffer(np.hstack(columns).astype("f4"))
        layout = (buffer, "3f 3f 3f 3f 4f", "position", "normal", "weights", "indices", "colour")
        triangles = self._gl.buffer(character.triangles.astype("i4").ravel())
        self._mesh = self._gl.vertex_array(self._program, [layout], triangles)
        self._heads = body.rest[: len(BONES)]
        key = unit(0.6 * rng.normal(size=3) + 0.8 * up - 0.7 * rot.Z) * rng.uniform(0.35, 0.85)
        self._set(key=key, sky=up * rng.uniform(0.05, 0.2), weave=rng.normal(0, 45, 3))
        self._set(contrast=np.array([rng.choice([0.05, 0.12, 0.35]), rng.uniform(0, 0.05)]))

    def draw(
        self, places: FloatArray, rotations: FloatArray, focal: float, on: IntArray
    ) -> IntArray:
        """The character, posed in camera space, over the picture `on`. `focal` is in pixels."""
        shifts = places[: len(BONES)] - rot.rotate(rotations, self._heads)
        bones = np.concatenate([rot.inverse(rotations), shifts[:, None]], axis=1)
        self._set(bones=bones, focal=2 * focal / np.array(self._size))
        self._target.clear()
        self._mesh.render()
        drawn = np.frombuffer(self._target.read(components=4), "u1").reshape(*on.shape[:2], 4)
        colour = cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB)
        return cv2.copyTo(colour, cv2.extractChannel(drawn, 3), on.copy())

    def _set(self, **uniforms: FloatArray) -> None:
        for name, value in uniforms.items():
            self._program[name].write(value.astype("f4").tobytes())  # type: ignore[union-attr]


def paint_scenery(width: int, height: int, rng: Generator) -> IntArray:
    """A wall and a floor, anywhere from bare to cluttered."""

    def shade() -> list[float]:
        return (255 * any_colour(rng) ** 0.6).tolist()

    picture = np.full((height, width, 3), shade(), "u1")
    horizon = int(height * rng.uniform(0.4, 0.7))
    for _ in range(rng.choice([6, 40, 200])):
        corner = rng.uniform(0, (width, height))
        extent = corner + height * np.exp(rng.uniform(-4.5, -1.3, 2))
        draw = cv2.line if rng.random() < 0.2 else cv2.rectangle
        thickness = int(rng.integers(1, 5)) if draw is cv2.line else -1
        draw(picture, corner.astype(int).tolist(), extent.astype(int).tolist(), shade(), thickness)
    picture[horizon:] = 0.2 * picture[horizon:] + 0.8 * np.array(shade())
    grain = sum(
        cv2.resize(rng.normal(size=(cells, cells)).astype("f4"), (width, height))
        for cells in (5, 30, 150)
    )
    return (
        (picture * (1 + rng.uniform(0.02, 0.1) * np.array(grain)[..., None]))
        .clip(0, 255)
        .astype("u1")
    )
