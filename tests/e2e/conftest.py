import pytest

from fake_github import FakeGitHub
from world import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake
