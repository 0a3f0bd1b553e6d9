import pytest

from fake_github import FakeGitHub
from gitea_server import running_gitea
from world import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server
