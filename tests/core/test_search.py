"""The latent pose model, and the search on heat maps."""

from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax

import puppet
from solocap.core.body import JOINTS
from solocap.core.capture import capture
from solocap.core.editing.picks import offered_poses, with_search
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import centred, length
from solocap.core.lifting.anatomy import edge_lengths
from solocap.core.models import weights_of
from solocap.core.search.cma_es import Effort, Searcher
from solocap.core.search.heat_maps import HeatMaps
from solocap.core.search.latent import Embedding, LatentModel, shipped_model
from solocap.core.search.schedule import frames_to_search
from solocap.core.settings import Settings


@pytest.fixture(scope="module")
def poses():
    return centred(puppet.walk(heading=40)[:33:4] @ rot.camera_axes(rot.Y, rot.Z).T)


@pytest.mark.parametrize("seed", range(3))
def test_compression_finds_the_likeliest_states(seed, poses):
    rng, words = np.random.default_rng(seed), shipped_model()
    tables = [
        3 * rng.normal(size=shape) for shape in ((2,), (4, 2, 2, 9), (2, 2, 2, 2), (2, 2, 2, 5))
    ]
    model = LatentModel(words.limb_words[:, :9], words.torso_words[:5], *tables)
    (spelt,) = model.words_of(poses[:1])

    def chance(states):
        root, left_leg, left_arm, right_leg, right_arm, upper, lower, torso = states
        halves = (
            model.halves[0, left_arm, right_arm, upper]
            + model.halves[1, left_leg, right_leg, lower]
        )
        limbs = model.limbs[range(4), root, states[1:5], spelt[:4]].sum()
        return model.root[root] + limbs + halves + model.torso[upper, lower, torso, spelt[4]]

    assert tuple(model.compress(poses[:1])[0]) == max(product(range(2), repeat=8), key=chance)[:5]


def test_the_shipped_model_gives_a_pose_back_roughly_and_prefers_a_usual_one(poses):
    model = shipped_model()
    assert model.limbs.reshape(4, len(model.root), -1) == pytest.approx(
        log_softmax(model.limbs.reshape(4, len(model.root), -1), -1), abs=0.02
    )
    states = model.compress(poses)
    back, prior = model.decompress(states)
    assert puppet.pose_error(back, poses) < 0.07
    assert (
        prior.mean()
        > model.decompress(np.random.default_rng(0).integers(16, size=(50, 5)))[1].mean() + 3
    )
    embedding = Embedding.of(model)
    assert model.decompress(embedding.states(embedding.embed(states)))[0] == pytest.approx(
        back, abs=0.05
    )
    weights = weights_of("parts")["weights"]
    assert (weights[:6] == weights[6:]).all() and weights.min() > 0.3


def test_the_search_takes_the_peak_that_a_body_can_reach_and_repeats(poses):
    true, wrist = poses[2], puppet.WRIST[0]
    peaks, heat = true[:, None, :2].repeat(2, axis=1), np.tile([0.9, 0.0], (12, 1))
    peaks[wrist, 0], heat[wrist] = true[wrist, :2] + (0.8, -0.9), (0.7, 0.5)
    maps, start = HeatMaps(peaks, heat, np.inf), true @ rot.from_vector(0.4 * rot.Y)
    start[wrist] += (0.15, -0.2, 0)
    searcher = Searcher(
        shipped_model(), weights_of("parts")["weights"], edge_lengths(true), Effort()
    )
    coarse = searcher.search(maps, start[None], 1)
    [found] = maps.refine(coarse[None], searcher.lengths)
    assert length(found - true)[wrist] < 0.5 * length(start - true)[wrist]
    assert length((found - true)[:, :2]).mean() < 0.03
    assert (searcher.search(maps, start[None], 1) == coarse).all()


def test_the_search_offers_the_pose_on_a_better_peak_and_moves_nothing():
    joints, wrist = puppet.turned(puppet.punch()[[0] * 40], 45), puppet.WRIST[0]
    evidence = puppet.film(joints)
    pixels, peaks = evidence.track.pixels.copy(), evidence.track.peaks.copy()
    peaks[12:28, wrist, 1] = peaks[12:28, wrist, 0] * (1, 1, 0.6)
    peaks[12:28, wrist, 0, :2] = pixels[12:28, wrist] = pixels[12:28, wrist] + (-110, 150)
    misled = capture(puppet.altered(evidence, pixels=pixels, peaks=peaks), Settings(search="off"))
    searched = with_search(misled, [20])
    clean = offered_poses(capture(evidence, Settings()), 20, None)[0]
    before, after = (
        length((offered_poses(take, 20, 1) - clean)[:, wrist, :2]).min()
        for take in (misled, searched)
    )
    assert after < 0.6 * before
    assert searched.motion is misled.motion
    assert with_search(searched, [20]) is searched


def test_auto_searches_by_a_count_of_work_and_a_photograph_always(walk_take):
    assert not len(walk_take.performance.finds.searched)
    take = capture(puppet.film(puppet.squat()[50:51]), Settings(search="off"))
    assert take.performance.finds.searched.tolist() == [0] and len(take.keyed_motion().root) == 1
    assert puppet.pose_error(take.motion.places()[0, JOINTS], puppet.squat()[50]) < 0.06
    doubt = np.zeros((1020, 4))
    doubt[50::100, 1] = np.linspace(0.2, 0.9, 10)
    assert frames_to_search("auto", np.ones(1020, bool), doubt, False) == [950, 850]
