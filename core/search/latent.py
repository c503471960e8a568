"""The latent pose model (section 3.2 of Simo-Serra et al.).

A pose is five words, one for each limb and one for the torso. A root state leads to a state and a
word for each limb; the arms' states lead to an upper state and the legs' to a lower one; and those
two lead to the torso's state and word.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.cluster.vq import vq

from ..body import ARMS, LEGS, LIMB_JOINTS, torso_axes
from ..geometry.arrays import FloatArray, IntArray, centred, dot
from ..models import weights_of

HALVES = np.array([ARMS, LEGS])  # the limbs under the upper state, and under the lower
_LIMBS = np.arange(len(LIMB_JOINTS))
_ROOT_AXES, _LIMB_AXES = 3, 3
EMBEDDING_SIZE = _ROOT_AXES + len(_LIMBS) * _LIMB_AXES


def parts_of(joints: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Splits poses into limbs (limbs, poses, 6) and a torso (poses, 12), in the torso's axes."""
    limbs = (joints @ torso_axes(joints)).reshape(-1, 4, 3, 3)
    ends = (limbs[:, :, 1:] - limbs[:, :, :1]).swapaxes(0, 1)
    return ends.reshape(4, -1, 6), centred(limbs[:, :, 0]).reshape(-1, 12)


@dataclass(frozen=True)
class LatentModel:
    """The model's codebooks, and its tables of log probabilities with their conditions first.

    States (poses, 5) are the root's, and then each limb's.
    """

    limb_words: FloatArray  # (limbs, words, 6)
    torso_words: FloatArray  # (words, 12)
    root: FloatArray  # (states,)
    limbs: FloatArray  # (limbs, root, state, word)
    halves: FloatArray  # (2, left, right, state)
    torso: FloatArray  # (upper, lower, state, word)

    def words_of(self, joints: FloatArray) -> IntArray:
        """The nearest words (poses, 5): the limbs', then the torso's."""
        limbs, torso = parts_of(joints)
        books = zip([*limbs, torso], [*self.limb_words, self.torso_words])
        return np.column_stack([vq(part, book.astype(part.dtype))[0] for part, book in books])

    def compress(self, joints: FloatArray) -> IntArray:
        """The likeliest states of poses (poses, JOINTS, 3), by max-product over all eight nodes."""
        found = []
        for words in self.words_of(joints):
            limbs = self.limbs[_LIMBS, :, :, words[:4]]
            left, right = limbs[HALVES.T]
            pairs = left[:, :, :, None, None] + right[:, :, None, :, None] + self.halves[:, None]
            pairs = pairs.reshape(2, len(self.root), -1, len(self.root))
            upper, lower = pairs.max(2)
            total = (
                self.root[:, None, None]
                + upper[:, :, None]
                + lower[:, None]
                + self.torso[..., words[4]].max(-1)
            )
            root, *halves = np.unravel_index(total.argmax(), total.shape)
            states = np.full(5, root)
            states[1 + HALVES] = np.column_stack(
                np.divmod(pairs[(0, 1), root, :, halves].argmax(1), len(self.root))
            )
            found.append(states)
        return np.array(found)

    def decompress(self, states: IntArray) -> tuple[FloatArray, FloatArray]:
        """The likeliest pose (poses, JOINTS, 3) in the torso's axes, and its log prior.

        The upper, lower and torso states are the likeliest that go with the given ones.
        """
        at = _LIMBS, states[:, :1], states[:, 1:]
        left, right = np.moveaxis(states[:, 1 + HALVES], -1, 0)
        halves = self.halves[(0, 1), left, right]
        rest = (halves[:, 0, :, None] + halves[:, 1, None] + self._torsos[0]).reshape(
            len(states), -1
        )
        torso = self.torso_words[self._torsos[1].ravel()[rest.argmax(1)]].reshape(-1, 4, 3)
        joints = torso.repeat(3, axis=1)
        joints[:, LIMB_JOINTS[:, 1:]] += self.limb_poses[at].reshape(-1, 4, 2, 3)
        return centred(joints), self.root[states[:, 0]] + self._limb_peaks[at].sum(1) + rest.max(1)

    @cached_property
    def limb_poses(self) -> FloatArray:
        """The likeliest word (limbs, root, state, 6) of each limb's state."""
        return self.limb_words[_LIMBS[:, None, None], self.limbs.argmax(-1)]

    @cached_property
    def _limb_peaks(self) -> FloatArray:
        return self.limbs.max(-1)

    @cached_property
    def _torsos(self) -> tuple[FloatArray, IntArray]:
        words = self.torso.max(2)
        return words.max(-1), words.argmax(-1)


@cache
def shipped_model() -> LatentModel:
    return LatentModel(**weights_of("latent"))


def _principal(points: FloatArray, axes: int) -> FloatArray:
    """The principal components of points, scaled to a spread of 1 in the first."""
    flat = points.reshape(-1, points.shape[-1])
    projected = (flat - flat.mean(0)) @ np.linalg.svd(flat - flat.mean(0))[2][:axes].T
    return (projected / max(projected[:, 0].std(), 1e-9)).reshape(*points.shape[:-1], axes)


@dataclass(frozen=True)
class Embedding:
    """Continuous coordinates for the states, which have no order, from the poses they stand for."""

    roots: FloatArray  # (states, axes)
    limbs: FloatArray  # (limbs, root, state, axes)

    @classmethod
    def of(cls, model: LatentModel) -> "Embedding":
        means = model.limb_poses.mean(2).swapaxes(0, 1).reshape(len(model.root), -1)
        limbs = np.array([_principal(poses, _LIMB_AXES) for poses in model.limb_poses])
        return cls(_principal(means, _ROOT_AXES), limbs)

    def embed(self, states: IntArray) -> FloatArray:
        """The coordinates (poses, EMBEDDING_SIZE) of states."""
        limbs = self.limbs[_LIMBS, states[:, :1], states[:, 1:]]
        return np.hstack([self.roots[states[:, 0]], limbs.reshape(len(states), -1)])

    def states(self, points: FloatArray) -> IntArray:
        """The nearest root state, and under it each limb's nearest."""
        away = points[:, None, :_ROOT_AXES] - self.roots
        roots = dot(away, away).argmin(1)
        away = points[:, _ROOT_AXES:].reshape(-1, 4, 1, _LIMB_AXES) - self.limbs[:, roots].swapaxes(
            0, 1
        )
        return np.column_stack([roots, dot(away, away).argmin(2)])
