import pytest

from fake_github import FakeGitHub
from small_roll import Roll
from world import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def roll(tmp_path):
    return Roll(tmp_path)


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake
