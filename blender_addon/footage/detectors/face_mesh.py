"""MediaPipe's Attention Mesh through LiteRT: a face's landmarks, with finer lips, eyes and irises.

The model finds a coarse mesh, and then looks again at the lips and at each eye, in crops of its own
feature map. The operators that make those crops exist only in MediaPipe. So the model is run here
in four parts, and the crops between them are made with numpy.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ....core.evidence.faces import IRISES
from ....core.geometry.arrays import FloatArray, IntArray, unit
from .detector import Box
from .model import Model
from .weights import FACE_MODEL

_CELLS, _FEATURE_CELLS, _REGION_CELLS = 192, 48, 16
_MARGIN = 1.5  # of a crop around its landmarks, as in the model's training
_EYE_CORNERS = (33, 263)


@dataclass(frozen=True)
class _Region:
    """A part of the face that the model looks at again."""

    source: str  # the tensor that takes its crop
    outputs: tuple[str, ...]  # its points, and for an eye those of the iris
    level: tuple[int, int]  # the two points that are level in its crop
    numbers: str  # its points in the mesh, in the order of the first output
    iris: int | None = None

    @property
    def points(self) -> IntArray:
        return np.array(self.numbers.split(), int)


# The model names the eyes by their side in the picture.
_REGIONS = (
    _Region(
        "transform_tensor_bilinear_v2",
        ("conv_lips",),
        (61, 291),
        "61 146 91 181 84 17 314 405 321 375 291 185 40 39 37 0 267 269 270 409 "
        "78 95 88 178 87 14 317 402 318 324 308 191 80 81 82 13 312 311 310 415 "
        "76 77 90 180 85 16 315 404 320 307 306 184 74 73 72 11 302 303 304 408 "
        "62 96 89 179 86 15 316 403 319 325 292 183 42 41 38 12 268 271 272 407",
    ),
    _Region(
        "transform_tensor_bilinear_v2_1",
        ("conv_left_eye", "conv_left_iris"),
        (33, 133),
        "33 7 163 144 145 153 154 155 133 246 161 160 159 158 157 173 "
        "130 25 110 24 23 22 26 112 243 247 30 29 27 28 56 190 "
        "226 31 228 229 230 231 232 233 244 113 225 224 223 222 221 189 "
        "35 124 46 53 52 65 143 111 117 118 119 120 121 128 245 156 70 63 105 66 107 55 193",
        IRISES[1],
    ),
    _Region(
        "transform_tensor_bilinear_v2_2",
        ("conv_right_eye", "conv_right_iris"),
        (362, 263),
        "263 249 390 373 374 380 381 382 362 466 388 387 386 385 384 398 "
        "359 255 339 254 253 252 256 341 463 467 260 259 257 258 286 414 "
        "446 261 448 449 450 451 452 453 464 342 445 444 443 442 441 413 "
        "265 353 276 283 282 295 372 340 346 347 348 349 350 357 465 "
        "383 300 293 334 296 336 285 417",
        IRISES[0],
    ),
)
_LIDS = 16  # the leading points of an eye


@dataclass(frozen=True)
class Face:
    """The landmarks of one face in one image."""

    points: FloatArray  # (mesh, 3): right, down and away, in half sides from the box's centre
    presence: float  # a logit, above 0
    box: Box  # where it was looked for

    @property
    def pixels(self) -> FloatArray:
        return self.box.locate(self.points[:, :2] + 1, 2)

    @property
    def next_box(self) -> Box:
        """Where it is best looked for again."""
        centre, axes, sizes = _bounds(self.pixels[: min(IRISES)], self.pixels[list(_EYE_CORNERS)])
        return Box(centre, -axes[1] * _MARGIN * sizes.max() / 2)


def _bounds(points: FloatArray, level: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The centre, axes (as rows) and sizes of the points' bounds, with two points `level`."""
    x, y = unit(level[1] - level[0])
    axes = np.array([[x, y], [-y, x]])
    turned = points @ axes.T
    low, high = turned.min(0), turned.max(0)
    return (low + high) / 2 @ axes, axes, high - low


class FaceMesh:
    """Finds the landmarks of the upright face in a box. Images are RGB bytes."""

    def __init__(self, threads: int = 1) -> None:
        self._coarse = Model(FACE_MODEL, threads, ("output_mesh", "conv_faceflag", "p_re_lu_3"))
        self._fine = [
            (Model(FACE_MODEL, threads, each.outputs, each.source), each, each.points)
            for each in _REGIONS
        ]

    def detect(self, image: IntArray, box: Box) -> Face | None:
        # A large face is averaged down, since sampling it would turn fine detail into jitter.
        finer = min(max(round(box.side / _CELLS), 1), 3)
        crop = box.crop(image, finer * _CELLS)
        crop = cv2.resize(crop, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        mesh, logit, features = self._coarse(crop * np.float32(1 / 255))
        if (presence := logit.item()) <= 0:
            return None
        coarse = mesh.reshape(-1, 3) * (_FEATURE_CELLS / _CELLS)
        points = np.zeros((max(IRISES) + 1, 3))
        points[: len(coarse)] = coarse
        for model, region, own in self._fine:
            centre, axes, sizes = _bounds(coarse[own, :2], coarse[list(region.level), :2])
            steps = axes * (_MARGIN * sizes / _REGION_CELLS)[:, None]
            corner = centre - steps.sum(0) * _REGION_CELLS / 2
            found = model(_sample(features, corner, steps))
            scale = _FEATURE_CELLS / _CELLS
            contour, *iris = (corner + each.reshape(-1, 2) * scale @ steps for each in found)
            points[own, :2] = contour
            if region.iris:
                points[region.iris] = (*iris[0][0], coarse[own[:_LIDS], 2].mean())
        return Face(points * (2 / _FEATURE_CELLS) - (1, 1, 0), presence, box)


def _sample(features: FloatArray, corner: FloatArray, steps: FloatArray) -> FloatArray:
    """A region's crop of the feature map, interpolated linearly."""
    cells = np.arange(_REGION_CELLS)
    at = corner + cells[None, :, None] * steps[0] + cells[:, None, None] * steps[1]
    at = at.clip(0, _FEATURE_CELLS - 1.001)
    (x, y), share = at.astype(int).transpose(2, 0, 1), (at % 1).astype("f4")
    rows = [
        features[row, x] + share[..., :1] * (features[row, x + 1] - features[row, x])
        for row in (y, y + 1)
    ]
    return rows[0] + share[..., 1:] * (rows[1] - rows[0])
