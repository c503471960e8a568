"""Renders many skinned characters at once by point splatting in PyTorch, on a GPU or a CPU."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, unit

from .wardrobe import Character, any_colour

_DEPTH_RANGE = 2.6  # metres about the origin of the skinning matrices, in 1,023 steps
_EMPTY = 2**31 - 1


def stack_meshes(characters: Sequence[Character], rng: Generator) -> dict[str, Tensor]:
    """The characters as `sample_surfaces` takes them, each with a random pattern in its cloth."""
    most = max(len(each.triangles) for each in characters)
    vertices = [np.hstack([c.vertices, c.normals, c.colours, c.weights]) for c in characters]
    triangles = [np.pad(c.triangles, ((0, most - len(c.triangles)), (0, 0))) for c in characters]
    count = len(characters)
    waves = rng.normal(size=(count, 3, 4)) * (45, 18, 14, 14)
    contrasts = [rng.choice([0.05, 0.12, 0.35], count), rng.choice([0, 0, 0.2, 0.7], count)]
    return {
        "vertices": torch.from_numpy(np.array(vertices, "f4")),
        "triangles": torch.from_numpy(np.array(triangles, "i4")),
        "waves": torch.from_numpy(waves).float(),
        "contrasts": torch.from_numpy(np.column_stack(contrasts)).float(),
    }


def sample_surfaces(meshes: dict[str, Tensor], count: int, inset: float) -> list[Tensor]:
    """`count` even points on each mesh: skinning terms of positions and of normals, and colours.

    Each is (characters, n, count). Points lie `inset` metres under the skin, since a splat is wider
    than its point.
    """
    vertices, triangles = meshes["vertices"], meshes["triangles"].long()
    rows = torch.arange(len(vertices), device=vertices.device)[:, None, None]
    a, b, c = vertices[rows, triangles, :3].unbind(2)
    areas = torch.linalg.cross(b - a, c - a).norm(dim=-1).cumsum(1)
    order = torch.arange(count, device=vertices.device, dtype=torch.float64)
    picks = torch.searchsorted(areas, (order.float() + 0.5) / count * areas[:, -1:])
    # The R2 low-discrepancy sequence, folded into a triangle.
    u, v = (order * 0.7548776662466927 % 1).float(), (order * 0.5698402909980532 % 1).float()
    u, v = torch.where(u + v > 1, 1 - u, u), torch.where(u + v > 1, 1 - v, v)
    corners = vertices[rows, triangles[rows[:, 0], picks]]
    points = (corners * torch.stack([u, v, 1 - u - v], 1)[..., None]).sum(2).mT
    rest, normals, colours, cloth, weights = points.split([3, 3, 3, 1, points.shape[1] - 10], 1)
    normals = functional.normalize(normals, dim=1)

    phases = (meshes["waves"].mT @ rest).split(1, 1)
    folds = torch.sin(phases[0] + 3 * torch.sin(phases[1]))
    prints = torch.tanh(4 * (torch.sin(phases[2]) * torch.sin(phases[3]) - 0.3))
    fold, printed = meshes["contrasts"][..., None].split(1, 1)
    colours = colours * (1 + cloth * (fold * folds + printed * (prints + 0.6)))
    rest = functional.pad(rest - inset * normals, (0, 0, 0, 1), value=1.0)
    return [*((weights[:, :, None] * x[:, None]).flatten(1, 2) for x in (rest, normals)), colours]


def draw_lights(up: FloatArray, rng: Generator) -> FloatArray:
    """(shots, 3, 3) for `up` (shots, 3): the key light, the sky's light, and the camera's axis."""
    key = unit(0.6 * rng.normal(size=up.shape) + 0.8 * up - 0.7 * rot.Z)
    key *= rng.uniform(0.3, 0.9, (len(up), 1))
    sky = up * rng.uniform(0.05, 0.2, (len(up), 1))
    return np.stack([key, sky, np.broadcast_to(rot.Z, up.shape)], 1)


def render(
    surfaces: Sequence[Tensor], skins: Tensor, lights: Tensor, cameras: Tensor, side: int
) -> Tensor:
    """Square images (shots, 4, side, side) in premultiplied RGBA, each the mean of its exposures.

    The shots are dealt to the characters in equal runs. `skins` (shots, exposures, BONES, 3, 4)
    lead into camera space less a distance along Z. `cameras` (shots, 2) hold that distance, and the
    focal length in half images.
    """
    positions, normals, colours = surfaces
    characters, (shots, exposures) = len(positions), skins.shape[:2]
    lit = torch.einsum("sli,sbij->slbj", lights, skins[:, exposures // 2, :, :, :3])
    lit = lit.reshape(characters, -1, normals.shape[1]) @ normals
    key, sky, facing = lit.reshape(shots, 3, 1, -1).unbind(1)
    key = key.relu()
    shade = colours.repeat_interleave(shots // characters, 0) * (
        0.3 + sky + 0.2 * facing.abs() + key
    )
    red, green, blue = (127 * (shade + 0.05 * key**4).clamp(0, 1)).round().int().split(1, 1)

    placed = skins.transpose(2, 3).reshape(characters, -1, positions.shape[1]) @ positions
    x, y, z = placed.reshape(shots, exposures, 3, -1).unbind(2)
    distance, focal = cameras[:, :, None, None].unbind(1)
    scale = side / 2 * focal / (z + distance).clamp(min=0.1)
    # Exposures are shifted by parts of a pixel, which smooths the edges.
    shift = (torch.arange(exposures, device=z.device)[:, None] + 0.5) / exposures - 0.5
    column, row = (
        (v * scale + side / 2 + 1.5 + shift * sign).clamp(0, side + 2).int()
        for v, sign in ((x, 1), (y, -1))
    )
    # The depth test and the colour share one integer, so that the least of them wins a pixel.
    depth = (1023 * (z / _DEPTH_RANGE + 0.5)).clamp(0, 1022).int()
    packed = depth * 2**21 + red * 2**14 + green * 2**7 + blue
    buffer = packed.new_full((shots, exposures, (side + 3) ** 2), _EMPTY)
    buffer = buffer.scatter_reduce(2, (row * (side + 3) + column).long(), packed, "amin")
    buffer = buffer.unflatten(2, (side + 3, side + 3))[..., 1:-1, 1:-1]
    buffer = torch.minimum(buffer[..., 1:, :], buffer[..., :-1, :])  # a splat is two pixels wide
    buffer = torch.minimum(buffer[..., 1:], buffer[..., :-1])

    covered = buffer < _EMPTY
    channels = [((buffer >> bits) & 127) / 127 * covered for bits in (14, 7, 0)]
    image = torch.stack([each.mean(1) for each in (*channels, covered.float())], 1)
    # Ambient occlusion: what lies behind its surroundings is darker.
    depths = (buffer[:, exposures // 2, None] >> 21) * (_DEPTH_RANGE / 1023)
    near = functional.avg_pool2d(depths.clamp(max=0.6 * _DEPTH_RANGE), 5, 1, 2, False, False)
    occlusion = (depths - near).clamp(0, 0.06) * covered[:, exposures // 2, None]
    return torch.cat([image[:, :3] * (1 - 5 * occlusion), image[:, 3:]], 1)


def paint_scenery(width: int, height: int, rng: Generator) -> IntArray:
    """Paints a wall and a floor, anywhere from bare to cluttered."""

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
