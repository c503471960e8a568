"""Learns the latent pose model by EM, and the part weights (Simo-Serra et al., 3.2 and 3.3)."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.cluster import KMeans

from solocap.core.body import JOINTS, SKELETON, Body
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import FloatArray, IntArray, length
from solocap.core.search.heat_maps import HeatMaps
from solocap.core.search.latent import HALVES, LatentModel, parts_of

from ..motion_data.corpus import Corpus
from ..synthetic.reels import Split, load_reel, reel_files

_STATES, _LIMB_WORDS, _TORSO_WORDS = 16, 300, 32
_POSES, _ROUNDS, _AT_ONCE = 24_000, 10, 1000
_KINSHIP = 0.5  # of the distance between neighbouring words, over which a count is shared
_NEGATIVES = 16
_EVENNESS = 0.3  # without it, all the weight goes to one part


def _clusters(points: FloatArray, count: int) -> KMeans:
    return KMeans(min(count, len(np.unique(points, axis=0))), n_init=1, random_state=0).fit(points)


def _logs(counts: FloatArray, axes: tuple[int, ...]) -> FloatArray:
    counts = counts + 1e-4
    return np.log(counts / counts.sum(axes, keepdims=True)).astype("f4")


def _shared(counts: FloatArray, words: FloatArray) -> FloatArray:
    """A word that was never seen in a state is likelier the more it is like those that were."""
    apart = length(words[:, None] - words)
    spacing = np.median(np.sort(apart, 1)[:, min(1, len(words) - 1)]) + 1e-9
    return counts @ softmax(-apart / (_KINSHIP * spacing), 1)


def _maximised(model: LatentModel, counts: list[FloatArray]) -> LatentModel:
    root, limbs, halves, torso = counts
    limbs = np.array([_shared(each, words) for each, words in zip(limbs, model.limb_words)])
    tables = _logs(root, (0,)), _logs(limbs, (2, 3)), _logs(halves, (3,))
    return LatentModel(
        model.limb_words,
        model.torso_words,
        *tables,
        _logs(_shared(torso, model.torso_words), (2, 3)),
    )


def _no_counts(model: LatentModel) -> list[FloatArray]:
    return [np.zeros(table.shape) for table in (model.root, model.limbs, model.halves, model.torso)]


def _expected(model: LatentModel, all_words: IntArray) -> tuple[list[FloatArray], float]:
    """Expected counts by the sum-product algorithm, and the mean log likelihood."""
    counts, total, n = _no_counts(model), 0.0, len(model.root)
    root, limbs, halves, torso = (
        np.exp(t) for t in (model.root, model.limbs, model.halves, model.torso)
    )
    for words in np.array_split(all_words, -(-len(all_words) // _AT_ONCE)):
        seen = np.stack([limbs[limb][..., words[:, limb]].transpose(2, 0, 1) for limb in range(4)])
        sizes = seen.max((2, 3), keepdims=True)
        left, right = (seen / sizes)[HALVES.T]
        pairs = (left[..., None] * right[..., None, :]).reshape(2, -1, n * n)
        upper, lower = (pairs @ halves.reshape(2, n * n, n)).reshape(2, -1, n, n)
        last = torso[..., words[:, 4]].transpose(3, 0, 1, 2)
        ends = last.sum(-1)
        joint = (root[:, None] * upper).swapaxes(1, 2) @ lower
        chance = (joint * ends).sum((1, 2)).clip(1e-30)[:, None, None]
        total += np.log(chance).sum() + np.log(sizes).sum()

        back = np.stack([lower @ ends.swapaxes(1, 2), upper @ ends]) * root[:, None] / chance
        counts[0] += (back[0] * upper).sum((0, 2))
        back = back.reshape(2, -1, n)
        counts[2] += halves * (pairs.swapaxes(1, 2) @ back).reshape(2, n, n, n)
        both = (pairs * (back @ halves.reshape(2, n * n, n).swapaxes(1, 2))).reshape(2, -1, n, n, n)
        for side, axis in enumerate((-1, -2)):
            for half, posterior in enumerate(both.sum(axis)):
                limb = HALVES[half, side]
                counts[1][limb] += np.tensordot(
                    posterior, np.eye(limbs.shape[-1], dtype="f4")[words[:, limb]], (0, 0)
                )
        posterior = last * (joint / chance)[..., None]
        counts[3] += np.tensordot(
            posterior, np.eye(torso.shape[-1], dtype="f4")[words[:, 4]], (0, 0)
        )
    return counts, total / len(all_words)


def learn(
    joints: FloatArray, states: int = _STATES, rounds: int = _ROUNDS
) -> tuple[LatentModel, list[float]]:
    """From poses (n, JOINTS, 3); also the log likelihood in each round. EM starts from k-means."""
    limbs, torso = parts_of(joints)
    limb_words = np.array([_clusters(each, _LIMB_WORDS).cluster_centers_ for each in limbs])
    torso_words = _clusters(torso, _TORSO_WORDS).cluster_centers_
    shapes = (
        (states,),
        (4, states, states, limb_words.shape[1]),
        (2, states, states, states),
        (states,) * 3 + (len(torso_words),),
    )
    model = LatentModel(limb_words, torso_words, *map(np.zeros, shapes))
    words = model.words_of(joints)

    roots, own = _clusters(np.hstack([*limbs]), states).labels_, np.zeros((4, len(joints)), int)
    for limb, root in np.ndindex(4, states):
        own[limb, roots == root] = _clusters(limbs[limb, roots == root], states).labels_
    halves = [_clusters(np.hstack([*limbs[pair]]), states).labels_ for pair in HALVES]
    counts = _no_counts(model)
    np.add.at(counts[0], roots, 1)
    np.add.at(counts[1], (np.arange(4)[:, None], roots, own, words.T[:4]), 1)
    np.add.at(counts[2], (np.arange(2)[:, None], *own[HALVES.T], halves), 1)
    np.add.at(counts[3], (*halves, _clusters(torso, states).labels_, words[:, 4]), 1)

    likelihoods = []
    for _ in range(rounds):
        model = _maximised(model, counts)
        counts, likelihood = _expected(model, words)
        likelihoods.append(likelihood)
    return _maximised(model, counts), likelihoods


def learn_from_corpus(corpus: Corpus, output: Path) -> None:
    frames = np.searchsorted(
        corpus.chances(held_out=False), np.random.default_rng(0).random(_POSES)
    )
    model, likelihoods = learn(
        Body.standard().place(SKELETON.to_world(rot.from_quaternion(corpus.local[frames])))[
            :, JOINTS
        ]
    )
    print("latent model, log likelihood by round:", np.round(likelihoods, 2))
    np.savez_compressed(output, **{name: array.astype("f2") for name, array in vars(model).items()})


def learn_part_weights(reels: Path, output: Path) -> None:
    """True poses should outscore themselves turned and shifted, on what the detector really saw."""
    shots, seen = load_reel(reel_files(reels, Split.TRAINING)[0])
    rng = np.random.default_rng(0)
    true, rays = (
        a[:, ::4].reshape(-1, 12, 3) for a in (shots.places[:, :, JOINTS], seen.rays[:, :, :12])
    )
    centres = true.mean(1, keepdims=True)
    depth = centres[..., 2:]
    peaks = (rays[..., :2] / rays[..., 2:] * depth)[:, None, :, None]
    maps = HeatMaps(peaks, seen.confidence[:, ::4, :12].reshape(-1, 1, 12, 1), 0.0)
    moves = rng.normal(0, (0.2, 0.5, 0.2, 0.06, 0.06, 0.06), (len(true), 1 + _NEGATIVES, 6))
    moves[:, 0] = 0
    poses = (
        (true - centres)[:, None] @ rot.from_vector(moves[..., :3])
        + centres[:, None]
        + moves[..., None, 3:]
    )
    heat = maps.log_scores(poses[..., :2] / poses[..., 2:] * depth[:, None])
    both_sides = heat[..., :6] + heat[..., 6:]

    def loss(logs: FloatArray) -> float:
        return -log_softmax(both_sides @ np.exp(logs), 1)[:, 0].mean() + _EVENNESS * logs.var()

    weights = np.exp(minimize(loss, np.zeros(6)).x)
    print("part weights, from hip to wrist:", (weights / weights.mean()).round(2))
    np.savez(output, weights=np.tile(weights / weights.mean(), 2))
