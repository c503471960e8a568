"""Learns the sparse bases (equation 10 of Wang et al.)."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import MiniBatchDictionaryLearning

from solocap.core.body import JOINTS, SKELETON, Body, torso_axes
from solocap.core.geometry.arrays import FloatArray, centred, unit
from solocap.core.geometry.rotations import from_quaternion
from solocap.core.lifting.anatomy import edge_lengths
from solocap.core.lifting.sparse import Bases

from ..motion_data.corpus import Corpus
from ..motion_data.shots import draw_proportions

COUNT = 200
_SPARSITY = 0.05  # for poses in metres
_POSES = 20_000


def learn(joints: FloatArray) -> Bases:
    """From poses (n, JOINTS, 3) in metres, turned any way."""
    poses = centred(joints) @ torso_axes(joints)
    mean = poses.mean(0)
    learner = MiniBatchDictionaryLearning(
        COUNT, alpha=_SPARSITY, max_iter=max(1, _POSES // len(poses)), random_state=0
    )
    atoms = unit(learner.fit((poses - mean).reshape(len(poses), -1)).components_)
    return Bases(*(array.astype("f4") for array in (mean, atoms, edge_lengths(poses).mean(0))))


def learn_from_corpus(corpus: Corpus, output: Path) -> None:
    rng = np.random.default_rng(0)
    # Poses as often as they were recorded: the bases are a prior, and should favour usual ones.
    frames = rng.choice(np.flatnonzero(~corpus.held_out), _POSES)
    bodies = Body(draw_proportions(rng.random(_POSES) < 0.3, rng)[:, 0])
    bases = learn(bodies.place(SKELETON.to_world(from_quaternion(corpus.local[frames])))[:, JOINTS])
    np.savez(output, **vars(bases))
