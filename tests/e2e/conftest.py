import pytest

from fake_github import FakeGitHub
from small_roll import Roll
from world import World


@pytest.fixture
def world(tmp_path):
    """The sandbox takes a quarter of a bisection's time. Tests that make their own World have it."""
    world = World(tmp_path)
    world.config["steps"]["sandbox"] = "off"
    return world


@pytest.fixture
def roll(tmp_path):
    return Roll(tmp_path)


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake
