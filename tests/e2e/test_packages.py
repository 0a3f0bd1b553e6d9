"""Rolls that move other packages than the upstream, and indexes that reuse a version."""

import functools
import http.server
import ssl
import subprocess
import threading

from world import git, write_files, write_wheel


def publish(world, name, version, value=0, requires=(), extra=None, **metadata):
    world.index.mkdir(exist_ok=True)
    files = {f"{name}/__init__.py": f"VALUE = {value}\n"} | (extra or {})
    return write_wheel(world.index, name, version, files, requires, **metadata)


def refresh(world, check, *locks, **sections):
    """Commits each of the locks in turn. The last is the roll."""
    test = {"python": world.config["test"]["python"], "run": "python check.py"}
    world.config = {
        "pin": {"file": "lock.txt"},
        "test": test | {"requirements": ["lock.txt"]},
        "steps": {"readable": [str(world.index)]},
        "budget": world.config["budget"],
    } | sections
    git(world.root, "init", "-q", "-b", "main", str(world.app))
    world.write_config()
    for lock in locks:
        world.commit_downstream("Lock", {"lock.txt": lock.replace(" ", "\n"), "check.py": check})


def run(world, *arguments, **env):
    index = {"PIP_FIND_LINKS": str(world.index), "PIP_NO_INDEX": "1"}
    return world.bot("run", "--json", "-", *arguments, env=index | env)


def blamed(done):
    keys = ("cause", "package", "last_good_version", "first_bad_version")
    return tuple(done.finding[key] for key in keys)


def test_a_package_that_only_the_new_upstream_allows_is_blamed(world):
    publish(world, "ash", "1.0", requires=["birch<2"])
    publish(world, "ash", "1.1", requires=["birch<3"])
    for version, value in [("1.0", 0), ("1.9", 0), ("2.0rc1", 1), ("2.0", 1), ("2.1", 1)]:
        publish(world, "birch", version, value)
    check = "import birch\nassert birch.VALUE == 0\n"
    refresh(world, check, "ash==1.0 birch==1.0", "ash==1.1 birch==2.1", wheels={"package": "ash"})
    assert blamed(run(world)) == ("dependency", "birch", "1.9", "2.0")


def test_two_packages_that_break_only_together_are_both_named(world):
    for name in ("ash", "birch", "cedar"):
        publish(world, name, "1.0")
        publish(world, name, "2.0", 1)
    check = "import ash, cedar\nassert ash.VALUE + cedar.VALUE < 2\n"
    old = "ash==1.0 birch==1.0 cedar==1.0"
    refresh(world, check, old, old.replace("1.0", "2.0"))
    finding = run(world).finding
    assert {finding["package"], *finding["together_with"]} == {"ash", "cedar"}


def commit_values(repo, values):
    git(repo.parent, "init", "-q", "-b", "main", str(repo))
    commits = []
    for number, value in enumerate(values):
        write_files(repo, {"ash/__init__.py": f"VALUE = {value}\n", "NEWS": f"{number}\n"})
        git(repo, "add", "-A")
        git(repo, "commit", "-q", "-m", f"Change {number}")
        commits.append(git(repo, "rev-parse", "HEAD"))
    return commits


def test_the_nights_of_one_overwritten_version_are_told_apart(world):
    repo = world.root / "ash"
    commits = commit_values(repo, [0, 0, 1, 1])
    sections = {
        "upstream": {"repo": str(repo)},
        "wheels": {"package": "ash", "index": str(world.index)},
        "build": {"overlay": ["ash/*.py"]},
    }
    sections["upstream"]["ignore"] = ["NEWS"]
    refresh(world, "import ash\nassert ash.VALUE == 0\n", "ash==2.5.0.dev0", **sections)
    logs = []
    for night, value in [(0, 0), (3, 1)]:
        recorded = {"ash/version.py": f"git_revision = {commits[night]!r}\n"}
        publish(world, "ash", "2.5.0.dev0", value, extra=recorded)
        if not value:
            assert world.bot("try").code == 0
        logs.append(f"2.5.0.dev0+git2026010{night + 1}.{commits[night][:7]}")
    done = run(world, "--good", logs[0], "--bad", logs[1])
    assert done.finding["culprit"]["commit"] == commits[2], done.stderr


def test_a_repository_that_metadata_names_is_read_only_on_a_listed_host(world, tmp_path):
    repo, key, certificate = tmp_path / "www/org/ash", tmp_path / "key", tmp_path / "certificate"
    repo.parent.mkdir(parents=True)
    commits = commit_values(tmp_path / "ash", [0, 0, 1, 1])
    git(tmp_path / "ash", "tag", "v1.0", commits[0])
    git(tmp_path / "ash", "tag", "v2.0", commits[3])
    git(tmp_path, "clone", "-q", "--bare", "ash", str(repo))
    git(repo, "update-server-info")
    request = "req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    headers = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            headers.append(str(self.headers))

    write_files(tmp_path, {"gitconfig": "[http]\nextraHeader = Authorization: secret\n"})
    env = {"GIT_SSL_CAINFO": str(certificate), "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    handler = functools.partial(Handler, directory=tmp_path / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        for version, value in [("1.0", 0), ("2.0", 1)]:
            publish(world, "ash", version, value, source=f"https://{host}/org/ash")
        refresh(world, "import ash\nassert ash.VALUE == 0\n", "ash==1.0", "ash==2.0")
        unlisted = run(world, **env)
        assert not headers and f"https://{host}/org/ash" in unlisted.finding["advice"]
        world.config["metadata_hosts"] = [host]
        world.write_config()
        listed = run(world, **env)
        server.shutdown()
    assert listed.report["suspects"][0]["commit"] == commits[2], listed.stderr
    assert headers and "secret" not in "".join(headers)
    assert blamed(listed) == ("dependency", "ash", "1.0", "2.0")


def test_a_package_that_was_downgraded_is_held_from_below(world):
    for version, value in [("1.0", 1), ("1.5", 1), ("2.0rc1", 1), ("2.0", 0), ("3.0", 0)]:
        publish(world, "ash", version, value)
    refresh(world, "import ash\nassert ash.VALUE == 0\n", "ash==3.0", "ash==1.0")
    done = run(world)
    assert blamed(done) == ("dependency", "ash", "2.0", "1.5")
    assert done.finding["actions"] == [
        {"action": "require_newer", "arguments": ["ash", "2.0", "1.0"]}
    ]


def test_releases_that_are_tagged_on_branches_are_counted_and_searched(world):
    repo = world.root / "ash"
    values = [0, 0, 0, 1, 1, 1, 1]
    commits = commit_values(repo, values)
    for minor, fork in enumerate([0, 2, 4, 6]):
        git(repo, "checkout", "-q", "--detach", commits[fork])
        git(repo, "commit", "-q", "--allow-empty", "-m", f"Release 1.{minor}")
        git(repo, "tag", f"v1.{minor}")
        publish(world, "ash", f"1.{minor}", values[fork])
    git(repo, "checkout", "-q", "main")
    sections = {
        "upstream": {"repo": str(repo), "ignore": ["NEWS"]},
        "wheels": {"package": "ash", "index": str(world.index)},
        "build": {"overlay": ["ash/*.py"]},
    }
    refresh(world, "import ash\nassert ash.VALUE == 0\n", "ash==1.0", "ash==1.3", **sections)
    done = run(world)
    assert "4 wheels in the range" in done.stderr
    assert blamed(done) == ("upstream_commit", "ash", "1.1", "1.2")
    assert done.finding["culprit"]["commit"] == commits[3]


def test_a_package_whose_old_version_fails_too_is_not_offered_as_the_cause(world):
    for version in ("1.0", "2.0"):
        publish(world, "ash", version)
    refresh(world, "raise RuntimeError('the driver is gone')\n", "ash==1.0", "ash==2.0")
    installed = "Successfully installed ash-{} pip-{}\n"
    error = "Traceback (most recent call last):\nRuntimeError: the driver is gone\n"
    logs = {
        "green": installed.format("1.0", "24.0"),
        "red": installed.format("2.0", "25.0") + error,
    }
    write_files(world.root, logs)
    done = run(world, "--log", world.root / "red", "--baseline", world.root / "green")
    evidence = done.finding["evidence"]
    assert "changed since the last passing log: pip 24.0 to 25.0." in evidence
    assert "going back to them will not help: ash 1.0." in evidence


def test_a_new_job_resolves_unpinned_packages_again(world):
    for version in ("1.0", "1.1"):
        publish(world, "ash", version, requires=["birch"])
    publish(world, "birch", "1.0")
    check = "import birch\nassert birch.VALUE == 0\n"
    refresh(world, check, "ash==1.0", "ash==1.1", wheels={"package": "ash"})
    index = {"PIP_FIND_LINKS": str(world.index), "PIP_NO_INDEX": "1"}
    assert world.bot("try", "1.0", env=index).code == 0
    publish(world, "birch", "2.0", 1)
    assert run(world, "--last-green", "HEAD~1").finding["cause"] == "environment"


def test_a_commit_that_is_not_known_to_have_passed_is_not_said_to_have(world):
    for version, value in [("1.0", 0), ("2.0", 1), ("3.0", 1)]:
        publish(world, "ash", version)
        publish(world, "birch", version, value)
    check = "import birch\nassert birch.VALUE == 0\n"
    refresh(world, check, "ash==1.0 birch==1.0", "ash==2.0 birch==2.0", wheels={"package": "ash"})
    unsure = run(world).finding
    assert unsure["cause"] == "good_end_fails" and "--last-green" in unsure["advice"]
    assert blamed(run(world, "--last-green", "HEAD~1")) == ("dependency", "birch", "1.0", "2.0")


def test_a_long_range_lists_its_first_commits_with_their_subjects(world):
    commits = commit_values(world.root / "ash", [0] * 70 + [1])
    for version, value, commit in [("1.0", 0, commits[0]), ("2.0", 1, commits[-1])]:
        git(world.root / "ash", "tag", f"v{version}", commit)
        publish(world, "ash", version, value)
    sections = {
        "upstream": {"repo": str(world.root / "ash")},
        "wheels": {"package": "ash", "index": str(world.index)},
    }
    refresh(world, "import ash\nassert ash.VALUE == 0\n", "ash==1.0", "ash==2.0", **sections)
    changes = run(world).finding["candidate_changes"]
    assert (len(changes), changes[0]["subject"]) == (70, "Change 1")
