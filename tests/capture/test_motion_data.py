"""Training motion, from BVH files on any skeleton and from procedures."""

import numpy as np
import pytest

from solocap.core.body import (
    ARMS,
    BONES,
    CONTACTS,
    JOINTS,
    LIMBS,
    SKELETON,
    SOLES,
    Body,
    limb_bones,
    paired,
)
from solocap.core.geometry import rotations as rot
from solocap.core.geometry.arrays import dot, length, unit
from tools.motion_data.corpus import build
from tools.motion_data.procedural import animate_arms, vary_footwork
from tools.motion_data.shots import ShotDrawer


def bvh_chain(names, offsets):
    if not names:
        return "End Site\n{\nOFFSET 0 1 0\n}\n"
    head = f"JOINT {names[0]}\n{{\nOFFSET {offsets[0]}\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
    return head + bvh_chain(names[1:], offsets[1:]) + "}\n"


def test_a_bvh_file_with_its_arms_down_is_conformed(tmp_path):
    """Y up, in centimetres, at 60 fps. It stands still and bends its left elbow forward."""
    arms, legs = "", ""
    for side, sign in (("Left", ""), ("Right", "-")):
        parts = [
            side + part for part in ("Collar", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")
        ]
        arms += bvh_chain(parts[:4], [f"{sign}3 25 0", f"{sign}14 0 0", "0 -28 0", "0 -25 0"])
        legs += bvh_chain(parts[4:], [f"{sign}9 0 0", "0 -42 0", "0 -42 0"])
    chest = bvh_chain(["Chest", "Neck", "Head"], ["0 25 0", "0 30 0", "0 9 0"])[:-2] + arms + "}\n"
    channels = "CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation"
    keys = np.zeros((121, 6 + 3 * 17))
    keys[:, 1], keys[:, 6 + 3 * 5 + 1] = 92, np.linspace(0, -90, 121)
    text = f"HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\n{channels}\n{chest}{legs}}}\n"
    text += "MOTION\nFrames: 121\nFrame Time: 0.0166667\n"
    (tmp_path / "bend.bvh").write_text(text + "\n".join(" ".join(map(str, row)) for row in keys))

    corpus = build(tmp_path)
    places = corpus.root[:, None] + Body.standard().place(
        SKELETON.to_world(rot.from_quaternion(corpus.local))
    )
    bones = unit(np.diff(places[-1, LIMBS], axis=1))
    assert len(places) == pytest.approx(60, abs=1)
    assert bones[1, 1] == pytest.approx(-rot.Y, abs=0.05)
    assert np.delete(bones.reshape(8, 3), 3, axis=0) == pytest.approx(
        np.tile(-rot.Z, (7, 1)), abs=0.05
    )
    assert abs(places[:, SOLES, 2]).max() < 0.02
    assert corpus.contacts[:, :4].min() == 1


def test_real_bvh_files_give_upright_shots_that_repeat(shared):
    corpus = build(shared / "mocap/bvh")
    assert len(np.unique(corpus.clips)) == 10
    assert 0 < corpus.held_out.mean() < 0.5
    first, again = (
        ShotDrawer(corpus, corpus.chances(False), np.random.default_rng(3)).draw(20, 24)
        for _ in range(2)
    )
    assert np.array_equal(first.places, again.places)
    assert np.median((first.rotations[:, :, 0, :, 2] * first.up).sum(-1)) > 0.9
    assert first.places[..., 2].min() > 0.3


def at_rest(shots, frames=48):
    return np.tile(np.eye(3), (shots, frames, len(BONES), 1, 1))


def test_procedural_arms_strike_fast_and_straight_and_also_stay_bent():
    local, rng = at_rest(60), np.random.default_rng(0)
    for shot in local:
        animate_arms(shot, rng)
    places = Body.standard().place(SKELETON.to_world(local))
    upper, lower = np.moveaxis(unit(limb_bones(places[:, :, JOINTS]))[:, :, ARMS], -2, 0)
    opening = np.degrees(np.arccos(-dot(upper, lower).clip(-1, 1)))
    speed = 30 * length(np.diff(places[:, :, paired("Hand")], axis=1)).max(1)
    strikes = (opening.min(1) < 80) & (opening.max(1) > 160) & (speed > 3)
    assert strikes.mean() > 0.2
    assert (opening.max(1) < 130).mean() > 0.1


def test_a_sitters_lifted_feet_lose_their_contact():
    rotations = at_rest(20)
    rotations[:, :, paired("UpLeg")] = rot.from_vector(-np.pi / 2 * rot.X)
    root, contacts = np.zeros((20, 48, 3)), np.zeros((20, 48, len(CONTACTS)))
    contacts[..., :4] = contacts[..., -1] = 1
    before = Body.standard().place(rotations)[:, :, SOLES, 2]
    vary_footwork(root, rotations, contacts, np.random.default_rng(0))
    rise = root[..., 2:] + Body.standard().place(rotations)[:, :, SOLES, 2] - before
    lifted = rise[..., 1::2] > 0.05
    assert lifted.mean() > 0.05
    assert contacts[..., 1:4:2][lifted].max() == 0
