import json
from pathlib import Path

import pytest

import puppet
from solocap.core.settings import Settings
from solocap.core.solve import solve


@pytest.fixture(scope="session")
def shared():
    """The reference material beside the checkout, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared")
    return folder


@pytest.fixture(scope="session")
def walk_take():
    return solve(puppet.film(puppet.walk(heading=60)), Settings())


@pytest.fixture
def walk_json(tmp_path):
    path = tmp_path / "walk.json"
    path.write_text(json.dumps(puppet.as_coco(puppet.film(puppet.walk(1.5)))))
    return path
