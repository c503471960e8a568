"""The part of a body that the picture does not show stands, steps or sits calmly."""

import numpy as np
import pytest

import puppet
from solocap.core.body import SOLES, paired, sites
from solocap.core.capture import capture, with_settings
from solocap.core.evidence.keypoints import KEYPOINTS
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import length
from solocap.core.settings import Settings

QUICK = Settings(focal=30, quality="draft")
LEGS = KEYPOINTS.paired("knee", "ankle")
HIPS = sites("Hips")[0]


def waist_up(joints, frames=slice(None)):
    return capture(puppet.without(puppet.film(joints), frames, LEGS), QUICK)


@pytest.fixture(scope="module")
def swaying():
    return waist_up(puppet.punch()[:60] + 0.04 * np.sin(np.arange(60) / 7)[:, None, None] * rot.X)


def test_unseen_feet_stay_planted_under_a_swaying_body(swaying):
    places = swaying.motion.places()
    assert np.ptp(places[:, HIPS, 0]) > 0.05
    assert np.ptp(places[:, SOLES], axis=0).max() < 0.005
    assert abs(places[:, SOLES, 2]).max() < 0.005


def test_the_seated_posture_sits_still(swaying):
    places = with_settings(swaying, Settings(focal=30, posture="seated")).motion.places()
    assert places[:, HIPS, 2] == pytest.approx(0.55, abs=0.07)
    assert np.ptp(places[:, HIPS], axis=0).max() < 0.01
    assert abs(places[:, SOLES, 2]).max() < 0.005


def test_unseen_feet_step_along_with_a_body_that_travels():
    places = waist_up(puppet.walk(speed=0.6)).motion.places()
    feet = places[:, paired("Foot")]
    assert length(places[-1, HIPS] - places[0, HIPS]) > 1.2
    assert length((feet - places[:, None, HIPS])[..., :2]).max() < 0.45
    assert np.median(length(np.diff(feet, axis=0)).min(1)) < 0.001


def test_someone_who_sits_down_at_a_table_stays_seated():
    sitting = puppet.pose(puppet.standing(np.full(90, 0.5), 0.4), puppet.planted(90), lean=0.1)
    hips = waist_up(puppet.turned(sitting, 60), slice(30, None)).motion.root
    assert hips[:, 2].max() < 0.65
    assert np.ptp(hips[45:], axis=0).max() < 0.02


def test_a_close_up_of_a_face_gets_an_upright_body():
    face = [KEYPOINTS.names.index("nose"), *KEYPOINTS.paired("eye", "ear")]
    evidence = puppet.without(puppet.film(puppet.punch()[:45]), slice(None))
    points = np.array([(0, 60), (90, 0), (210, 20), (-90, 0), (-210, 20)]) + np.array((960, 500))
    evidence.track.pixels[:, face] = points + 30 * np.sin(np.arange(45) / 6)[:, None, None]
    evidence.track.confidence[:, face] = 0.9
    evidence.track.pixels[:, puppet.WRIST] = (960, 800)  # a detector's mistake
    evidence.track.confidence[:, puppet.WRIST] = 0.4
    places = capture(evidence, QUICK).motion.places()
    trunk = places[:, sites("Neck")[0]] - places[:, HIPS]
    assert length(trunk[:, :2]).max() < 0.06
    assert places[:, paired("Hand"), 2].max() < 1.0
    assert np.ptp(places[:, SOLES], axis=0).max() < 0.005
