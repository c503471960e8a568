import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import puppet
from solocap.core.capture import capture
from solocap.core.editing.picks import offered_poses
from solocap.core.geometry.arrays import length
from solocap.core.settings import Settings

GENERATE_RIGIFY = """
import os, sys, bpy
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.preferences.addon_enable(module="rigify")
bpy.ops.object.armature_human_metarig_add()
bpy.ops.pose.rigify_generate()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
os._exit(0)
"""

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = exitstatus


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Some releases of bpy crash or hang at exit."""
    if "bpy" in sys.modules:
        sys.stdout.flush()
        os._exit(getattr(config, "exit_status", 1))


@pytest.fixture(scope="session")
def shared():
    """The reference material beside the checkout, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared")
    return folder


@pytest.fixture(scope="session")
def walk_take():
    return capture(puppet.film(puppet.walk(heading=60)), Settings())


@pytest.fixture(scope="session")
def plain_walk():
    """The walk without collisions, so that its arms are the same on any rig, with any fingers."""
    return capture(puppet.film(puppet.walk(heading=60)), Settings(collisions="off"))


@pytest.fixture
def arm(walk_take):
    """The left arm's candidate on frame 46 that moves its hand most."""
    poses = offered_poses(walk_take, 45, 1)
    return int(length(poses - poses[0])[:, puppet.WRIST[0]].argmax())


@pytest.fixture
def walk_json(tmp_path):
    path = tmp_path / "walk.json"
    path.write_text(json.dumps(puppet.as_coco(puppet.film(puppet.walk(1.5)))))
    return path


@pytest.fixture
def scene():
    """An empty one at 30 frames a second, with the add-on enabled."""
    import bpy

    import solocap

    bpy.ops.wm.read_factory_settings(use_empty=True)
    solocap.register()
    bpy.context.scene.render.fps = 30
    yield bpy.context.scene
    solocap.unregister()


@pytest.fixture(scope="session")
def rigify_file(tmp_path_factory):
    """A generated rig beside its metarig. Rigify leaves bpy 4.2 unsound, so it runs apart."""
    path = tmp_path_factory.mktemp("rigify") / "rigify.blend"
    subprocess.run([sys.executable, "-c", GENERATE_RIGIFY, path], check=True, capture_output=True)
    return path
