"""Dresses a figure at random: skin, a face, hair, clothes and shoes, as vertex colours."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from solocap.core.body import Body, sites
from solocap.core.geometry.arrays import BoolArray, FloatArray, IntArray, length, unit

from .figures import Figure


@dataclass(frozen=True)
class Character:
    vertices: FloatArray  # (vertices, 3), T-pose
    normals: FloatArray
    colours: FloatArray  # (vertices, 4): RGB, and how much the surface is cloth
    weights: FloatArray  # (vertices, BONES)
    triangles: IntArray


def any_colour(rng: Generator) -> FloatArray:
    """A random colour as people wear them, which is often black, grey or white."""
    saturation = rng.choice([rng.uniform(0, 0.15), rng.uniform(0.2, 0.9)])
    return np.array(colorsys.hsv_to_rgb(rng.random(), saturation, 0.07 + 0.9 * rng.random() ** 1.5))


def dress(figure: Figure, body: Body, rng: Generator) -> Character:
    vertices, parts = figure.vertices.copy(), figure.parts
    x, y, z = abs(vertices[:, 0]), vertices[:, 1], vertices[:, 2]
    skin = np.array([0.95, 0.75, 0.64]) ** rng.uniform(0.8, 1.8) * rng.uniform(0.4, 1.0)
    colours = np.tile([*skin, 0.0], (len(vertices), 1))
    thickness = np.zeros(len(vertices))

    def wear(where: BoolArray, colour: FloatArray, thick: FloatArray | float = 0.0) -> None:
        colours[where] = [*colour, 1.0]
        thickness[where] = np.broadcast_to(thick, where.shape)[where]

    def part(name: str) -> BoolArray:
        return np.isin(np.arange(len(vertices)), parts[name])

    hip, ankle, shoulder, wrist = body.rest[sites("LeftUpLeg", "LeftFoot", "LeftArm", "LeftHand")]
    head = figure.weights[:, sites("Neck", "Head")].sum(1) > 0.5
    waist = hip[2] + rng.uniform(0.03, 0.15)
    hem = rng.choice([hip[2] - 0.08, 0.62, 0.5, ankle[2] + 0.05], p=[0.08, 0.2, 0.15, 0.57])
    trousers = any_colour(rng)
    wear((z < waist) & (z > hem), trousers, rng.uniform(0.002, 0.026) * (1.3 - z / hip[2] / 2))
    if figure.female or rng.random() < 0.8:
        cuff = rng.choice([shoulder[0] - 0.02, shoulder[0] + 0.15, wrist[0] - 0.02])
        bottom = rng.choice([waist - 0.01, hip[2] - 0.04, waist + 0.17], p=[0.45, 0.43, 0.12])
        shirt = trousers if rng.random() < 0.15 else any_colour(rng)
        loose = rng.uniform(0.003, 0.028) * np.where(z > shoulder[2] - 0.1, 0.5, 1.0)
        wear((z > bottom) & (x < cuff) & ~head, shirt, loose)
    if rng.random() < 0.8:
        wear(z < ankle[2] + rng.choice([0.0, 0.04, 0.2], p=[0.5, 0.4, 0.1]), any_colour(rng), 0.01)
    if rng.random() < 0.1:  # gloves, up to a boxer's
        wear(x > wrist[0] - rng.uniform(0, 0.08), any_colour(rng), rng.uniform(0.002, 0.035))

    eye = vertices[part("helper-l-eye")].mean(0)
    face = np.column_stack([x, y, z]) - eye
    front = head & (face[:, 1] < 0.02)
    hair = np.array([0.5, 0.36, 0.22]) * rng.uniform(0.25, 1.2) ** 2
    if rng.random() < 0.85:  # the rest have no features, like a face that is blurred or far away
        colours[front & (length(face * (0.6, 0, 1)) < 0.01), :3] = 0.12
        colours[front & (length((face - (0, 0, 0.021)) * (0.25, 0, 1)) < 0.007), :3] = hair
        lips = length((face + np.array([eye[0], 0, 0.07])) * (0.35, 0, 1)) < 0.009
        colours[front & lips, :3] *= (0.8, 0.5, 0.5)
    if rng.random() < 0.15:
        wear(
            head & (face[:, 1] < 0.05) & (abs(face[:, 2] + 0.075) < 0.045),
            rng.choice([hair, any_colour(rng)]),
        )
    hairline = np.interp(face[:, 1], [0.03, 0.05, 0.09, 0.12], [0.055, 0.015, 0.01, -0.07])
    if rng.random() < 0.94:
        cap = any_colour(rng) if rng.random() < 0.15 else hair
        wear(head & (face[:, 2] > hairline), cap, rng.uniform(0.004, 0.025))

    shown = [parts["body"], parts["helper-l-eye"], parts["helper-r-eye"]]
    if figure.female and rng.random() < 0.6:
        wear(part("helper-hair"), hair)
        long = parts["helper-hair"]
        keep = (face[long, 1].min(1) > 0.04) & (face[long, 2].min(1) > -rng.uniform(0.12, 0.4))
        shown.append(long[keep])
    if rng.random() < (0.2 if figure.female else 0.08):  # a skirt, a dress or a long coat
        skirt, cloth = parts["helper-skirt"], any_colour(rng)
        if rng.random() < 0.6:
            wear((z > hip[2] - 0.1) & (x < wrist[0] - 0.02) & ~head, cloth, 0.025)
        wear(part("helper-skirt"), cloth, rng.uniform(0.02, 0.05))
        shown.append(skirt[z[skirt].min(1) > rng.uniform(0.2, 0.7)])
    triangles = np.concatenate(shown)
    vertices += thickness[:, None] * vertex_normals(vertices, triangles)
    return Character(
        vertices, vertex_normals(vertices, triangles), colours, figure.weights, triangles
    )


def vertex_normals(vertices: FloatArray, triangles: IntArray) -> FloatArray:
    a, b, c = vertices[triangles.T]
    faces = np.cross(b - a, c - a).repeat(3, 0)
    normals = np.column_stack([np.bincount(triangles.ravel(), f, len(vertices)) for f in faces.T])
    return unit(normals)
