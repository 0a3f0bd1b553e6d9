"""`roll` with lock files, which the real uv and pip write from an index on loopback."""

import functools
import hashlib
import http.server
import subprocess
import threading

import pytest

from world import environment, git, write_files, write_wheel

PROJECT = """\
[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["ash", "birch", "cedar"]
"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Project:
    """Its test fails with any package whose BROKEN is true."""

    def __init__(self, world, url):
        self.world, self.url = world, url
        self.env = {"UV_DEFAULT_INDEX": url, "PIP_INDEX_URL": url, "UV_NO_CACHE": "1"}
        for name in ("ash", "birch", "cedar"):
            self.publish(name, "1.0")

    def publish(self, name, version, broken=False, requires=()):
        folder = self.world.index / name
        folder.mkdir(parents=True, exist_ok=True)
        write_wheel(folder, name, version, {f"{name}.py": f"BROKEN = {broken}\n"}, requires)
        links = [
            f'<a href="{w.name}#sha256={digest(w)}">{w.name}</a>' for w in folder.glob("*.whl")
        ]
        (folder / "index.html").write_text("\n".join(links))

    def shell(self, command):
        env = environment(**self.env)
        subprocess.run(command, shell=True, cwd=self.world.app, env=env, check=True)

    def begin(self, lock, command, run="python check.py", **sections):
        world = self.world
        check = "import ash, birch, cedar\nassert not any(m.BROKEN for m in (ash, birch, cedar))\n"
        test = {"python": world.config["test"]["python"], "requirements": [lock]}
        world.config = {"pin": {"file": lock}, "test": test | {"run": run}} | sections
        git(world.root, "init", "-q", "-b", "main", str(world.app))
        write_files(world.app, {"pyproject.toml": PROJECT, "check.py": check})
        world.write_config()
        self.shell(command)
        world.commit_downstream("Begin", {})

    def roll(self, *arguments, env=None):
        return self.world.bot("roll", "--json", "-", *arguments, env=self.env | (env or {}))

    def changed(self):
        return git(self.world.app, "status", "--porcelain").split()[1::2]

    def has_hash(self, lock, name, version):
        (wheel,) = (self.world.index / name).glob(f"*-{version}-*")
        return digest(wheel) in (self.world.app / lock).read_text()


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def moved(done):
    return {move["package"]: move["to"] for move in done.report["moved"]}


@pytest.fixture
def project(world):
    handler = functools.partial(QuietHandler, directory=world.index)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield Project(world, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_everything_moves_except_what_fails(project, world, github):
    project.begin("uv.lock", "uv lock -q", run="uv run python check.py")
    project.publish("ash", "2.0")
    project.publish("birch", "1.1")
    project.publish("birch", "2.0", broken=True)
    project.publish("cedar", "2.0", requires=["birch>=2"])
    remote = world.root / "app.git"
    git(world.root, "clone", "-q", "--bare", str(world.app), str(remote))
    git(world.app, "remote", "add", "origin", str(remote))

    done = project.roll("--pr", env=github.env | {"GITHUB_REPOSITORY": github.repo})
    assert (done.code, done.report["status"]) == (0, "rolled"), done.stderr
    assert moved(done) == {"ash": "2.0", "birch": "1.1"}
    held = [(h["package"], h["version"], h["newest"], h["constraint"]) for h in done.report["held"]]
    assert held == [("birch", "1.1", "2.0", "birch<=1.1"), ("cedar", "1.0", "2.0", None)]
    assert project.changed() == ["uv.lock"] and project.has_hash("uv.lock", "birch", "1.1")
    project.shell("uv lock -q --check")
    pushed = git(remote, "show", "bisectbot/roll-all:uv.lock")
    assert pushed == (world.app / "uv.lock").read_text().strip()
    (pull,) = github.pulls.values()
    assert "`birch<=1.1`, because birch 2.0 fails" in pull["body"]


@pytest.mark.parametrize(
    "lock, command",
    [
        ("ci/a.txt", "mkdir ci; uv pip compile -q pyproject.toml --generate-hashes >ci/a.txt"),
        (
            "ci/b.txt",
            "mkdir ci; cd ci; uv pip compile -q ../pyproject.toml --generate-hashes -o b.txt",
        ),
        ("pylock.toml", "uv export -q -o pylock.toml"),
    ],
    ids=["redirected", "in a folder", "exported"],
)
def test_the_command_in_a_header_writes_the_file_again(project, lock, command):
    project.begin(lock, command)
    project.publish("ash", "2.0")
    done = project.roll()
    assert moved(done) == {"ash": "2.0"}, done.stderr
    assert project.has_hash(lock, "ash", "2.0")
    assert project.changed() == ([lock, "uv.lock"] if "export" in command else [lock])


def test_pins_that_people_wrote_keep_their_form(project, world):
    pins = r"\357\273\277ASH == {}  # first\r\nbirch==1.0\r\ncedar==1.0\r\n"
    project.begin("pins.txt", f"printf '{pins.format('1.0')}' >pins.txt")
    project.publish("ash", "2.0")
    project.publish("ash", "3.0", requires=["birch>=9"])
    plan = project.roll("--dry-run")
    assert (plan.report["status"], moved(plan), project.changed()) == (
        "planned",
        {"ash": "2.0"},
        [],
    )
    assert project.roll().report["status"] == "rolled"
    project.shell(f"printf '{pins.format('2.0')}' | cmp - pins.txt")


def test_only_the_upstream_moves_unless_all_is_asked_for(project):
    project.begin("uv.lock", "uv lock -q", wheels={"package": "ash", "index": project.url})
    project.publish("ash", "2.0")
    project.publish("birch", "2.0")
    done = project.roll()
    assert moved(done) == {"ash": "2.0"}, done.stderr
    assert project.has_hash("uv.lock", "ash", "2.0")
    assert moved(project.roll("--all")) == {"birch": "2.0"}


def test_a_lock_file_that_cannot_be_written_again_is_left_alone(project, world):
    project.begin("a.txt", "uv pip compile -q pyproject.toml --generate-hashes -o a.txt")
    world.commit_downstream("Need more", {"pyproject.toml": PROJECT.replace("ash", "ash>=7")})
    failed = project.roll()
    assert "tool failed" in failed.stderr and "ash>=7" in failed.stderr
    assert not project.changed()
    project.shell("sed -i '/^#/d' a.txt")
    refused = project.roll()
    assert refused.code == 2 and "which tool wrote a.txt" in refused.stderr
