"""Bisections on a real sshd and a real Slurm, with faults in the middle of a trial."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from cluster import Cluster, wait_until
from plain_roll import PlainRoll, finish
from world import PROGRAM

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="sshd and Slurm's namespace need root")


@pytest.fixture(scope="module")
def cluster():
    # A short path, for the sockets.
    with tempfile.TemporaryDirectory() as root, Cluster(root, PROGRAM) as running:
        yield running


@pytest.fixture
def roll(tmp_path, cluster):
    """The smallest range with a good and a bad commit inside it, and few repeats."""
    roll = PlainRoll(tmp_path, commits=3, culprit=2)
    roll.config["budget"] = {"confidence": 0.9}
    yield roll
    cluster.signal(cluster.work(), signal.SIGKILL)


def runner(cluster, kind, root, **settings):
    if kind == "local":
        return {"local": {}} | settings
    return {"ssh": cluster.ssh_runner, "slurm": cluster.slurm_runner}[kind](root / kind, **settings)


def stall_one_good_trial(roll):
    """If its loss counted against that commit, the answer would be wrong."""
    ends = f'[ "$BISECT_COMMIT" != {roll.commits[0]} ]'
    stall = f"setsid sleep 600 & touch {roll.shared}/stalled; sleep 600"
    guard = f"if {roll.is_good} && {ends} && mkdir {roll.shared}/once 2>/dev/null; then {stall}; fi"
    roll.config["test"]["run"] = f"{guard}\n{roll.config['test']['run']}"


def start_and_stall(roll, cluster):
    stall_one_good_trial(roll)
    bot = roll.start(cluster=cluster)
    wait_until(lambda: (roll.shared / "stalled").exists() or bot.poll() is not None, "the trial")
    assert bot.poll() is None, bot.communicate()[1]
    return bot


def worker_of_stalled_trial(cluster):
    work = cluster.work()
    pid = next(pid for pid, words in work.items() if words == "sleep 600")
    while work[pid] != f"{PROGRAM} worker":
        pid = int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return pid


def assert_right(roll, run):
    assert run.code == 0, run.stderr
    assert run.finding["culprit"]["commit"] == roll.culprit
    assert not run.finding["flaky"]


def test_every_kind_of_runner_gives_the_same_finding(cluster, roll):
    findings = []
    for builder, tester in [("local",) * 2, ("ssh",) * 2, ("slurm",) * 2, ("slurm", "ssh")]:
        root = roll.root / f"{builder}-{tester}"
        roll.config["runners"] = [
            runner(cluster, builder, root / "build", name="builder", steps=["build"]),
            runner(cluster, tester, root / "test", name="tester", steps=["test"]),
        ]
        run = roll.bisect("--verbose", cluster=cluster)
        shutil.rmtree(roll.root / "state")
        assert_right(roll, run)
        assert set(re.findall(r"(\w+): build.run in", run.stderr)) == {"builder"}
        assert set(re.findall(r"(\w+): test.run in", run.stderr)) == {"tester"}
        sent = re.findall(r"tester: sending (\w+)", run.stderr)
        assert len(sent) == len(set(sent)) and bool(sent) == (tester != "local")
        finding = run.finding
        findings.append((finding["cause"], finding["culprit"], finding["failure"]["signature"]))
    assert findings == findings[:1] * 4


@pytest.mark.parametrize("kind", ["ssh", "slurm"])
def test_large_files_cross_in_both_directions(cluster, roll, kind):
    roll.commits = roll.commits[1:3]
    roll.config["build"]["run"] += (
        '\ncd "$BISECT_OUT"; head -c 20000000 /dev/urandom > large; sha256sum large > sum'
    )
    roll.config["test"]["setup"] = 'cd "$BISECT_ARTIFACTS"; sha256sum --quiet -c sum'
    roll.config["runners"] = [
        runner(cluster, kind, roll.root / step, name=step, steps=[step])
        for step in ("build", "test")
    ]
    assert_right(roll, roll.bisect(cluster=cluster))


def test_a_killed_sshd_ends_the_step_and_costs_one_retry(cluster, roll):
    roll.config["runners"] = [runner(cluster, "ssh", roll.root)]
    bot = start_and_stall(roll, cluster)
    cluster.kill_sshd()
    wait_until(lambda: "sleep 600" not in cluster.work().values(), "the step to end")
    cluster.start_sshd()
    run = finish(bot)
    assert_right(roll, run)
    assert "trying again" in run.stderr


def test_a_host_that_is_down_leaves_the_work_to_another(cluster, roll):
    down = runner(cluster, "ssh", roll.root, name="down")
    roll.config["runners"] = [down, runner(cluster, "slurm", roll.root)]
    cluster.kill_sshd()
    try:
        run = roll.bisect(cluster=cluster)
    finally:
        cluster.start_sshd()
    assert_right(roll, run)
    assert "Connection refused" in run.stderr


def test_a_proof_whose_host_is_lost_starts_again_on_another(cluster, roll):
    roll.config["runners"] = [runner(cluster, kind, roll.root) for kind in ("ssh", "local")]
    bot = roll.start(cluster=cluster)
    proving = (line for line in bot.stderr if line.startswith("proving"))
    assert next(proving) and next(proving)
    bot.send_signal(signal.SIGSTOP)
    cluster.kill_sshd()
    bot.send_signal(signal.SIGCONT)
    try:
        run = finish(bot)
    finally:
        cluster.start_sshd()
    assert_right(roll, run)
    assert "is set aside" in run.stderr
    assert sum(t["clean"] and t["runner"] == "local" for t in run.report["trials"]) >= 4


def test_a_full_disk_says_nothing_of_the_commit(cluster, roll):
    small = roll.root / "ssh"
    small.mkdir()
    cluster.run("mount", "-t", "tmpfs", "-o", "size=4m", "none", small)
    roll.config["runners"] = [runner(cluster, kind, roll.root) for kind in ("ssh", "local")]
    # Silently, so that only the runner can tell.
    roll.config["test"]["setup"] = "head -c 8000000 /dev/zero 2>/dev/null > product"
    run = roll.bisect(cluster=cluster)
    assert_right(roll, run)
    assert "is full" in run.stderr


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_scancel_says_nothing_of_the_commit(cluster, roll, sandbox):
    roll.config["runners"] = [runner(cluster, "slurm", roll.root)]
    roll.config["steps"]["sandbox"] = sandbox
    bot = start_and_stall(roll, cluster)
    cluster.run("scancel", "--name=bisectbot")
    run = finish(bot)
    assert_right(roll, run)
    assert "trying again" in run.stderr


@pytest.mark.parametrize("kind", ["local", "ssh", "slurm"])
def test_a_frozen_worker_is_given_up(cluster, roll, kind):
    roll.config["runners"] = [runner(cluster, kind, roll.root, silence="4s")]
    bot = start_and_stall(roll, cluster)
    worker = worker_of_stalled_trial(cluster)
    cluster.signal([worker], signal.SIGSTOP)
    run = finish(bot)
    assert_right(roll, run)
    assert "no heartbeat" in run.stderr
    cluster.signal({worker} & set(cluster.work()), signal.SIGCONT)
    wait_until(lambda: not cluster.work(), "the thawed worker to end")


@pytest.mark.parametrize("kind", ["ssh", "slurm"])
def test_a_remote_segfault_is_a_failure(cluster, roll, kind):
    roll.config["runners"] = [runner(cluster, kind, roll.root, slots=3)]
    roll.config["test"]["run"] = f"{roll.is_good} || kill -SEGV $$"
    run = roll.bisect(cluster=cluster)
    assert_right(roll, run)
    assert run.finding["failure"]["kind"] == "crash"


@pytest.mark.parametrize("kind", ["local", "ssh", "slurm"])
@pytest.mark.parametrize("number, sandbox", [("SIGINT", "required"), ("SIGKILL", "off")])
def test_a_cancelled_job_leaves_no_process(cluster, roll, kind, number, sandbox):
    roll.config["runners"] = [runner(cluster, kind, roll.root, slots=2)]
    roll.config["steps"]["sandbox"] = sandbox
    bot = start_and_stall(roll, cluster)
    bot.send_signal(signal.Signals[number])
    finish(bot)
    wait_until(lambda: not cluster.work(), "every process to end", seconds=30)
    wait_until(lambda: not cluster.run("squeue", "--noheader"), "Slurm's queue to empty")


@pytest.mark.parametrize("kind", ["local", "ssh", "slurm"])
def test_no_secret_reaches_a_step(cluster, roll, kind):
    token, roll.commits = "dummy-token-for-this-test", roll.commits[1:3]
    key = roll.root / "keys/app.pem"
    key.parent.mkdir()
    key.write_text(token)
    subprocess.run(["git", "init", "-q", roll.app], check=True)
    subprocess.run(["git", "-C", roll.app, "config", "http.extraheader", token], check=True)
    roll.config["runners"] = [runner(cluster, kind, roll.root)]
    roll.config["steps"] |= {"writable": [str(roll.root)], "hidden": [str(key)]}
    places = f"/proc/[0-9]*/environ {key} {roll.app}/.git/config .git/config {cluster.root}/user_*"
    roll.config["test"]["setup"] = f"(env; cat {places} || true) >> {roll.shared}/seen 2>&1"
    assert_right(roll, roll.bisect(cluster=cluster, env={"GH_TOKEN": token}))
    seen = (roll.shared / "seen").read_text()
    assert "BISECT_COMMIT" in seen
    assert token not in seen and "PRIVATE KEY" not in seen


def over_ssh(cluster, roll, env=None, **settings):
    roll.commits = roll.commits[1:3]
    settings = runner(cluster, "ssh", roll.root, **settings)
    roll.config["runners"] = [{name: value for name, value in settings.items() if value}]
    return roll.bisect(cluster=cluster, env=env)


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_hashed_host_keys_of_each_type(cluster, roll, kind):
    known = roll.root / "known_hosts"
    known.write_text(cluster.host_line(kind))
    cluster.run("ssh-keygen", "-H", "-f", known)
    assert known.read_text().startswith("|1|")
    key = str(cluster.root / f"user_{kind}")
    assert_right(roll, over_ssh(cluster, roll, known_hosts=str(known), key=key))


def test_the_agent(cluster, roll):
    socket = cluster.root / "agent"
    command = cluster.inside("ssh-agent", "-D", "-a", socket)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(socket.exists, "the agent")
            cluster.run("env", f"SSH_AUTH_SOCK={socket}", "ssh-add", cluster.root / "user_ecdsa")
            variables = {"SSH_AUTH_SOCK": str(socket), "HOME": str(roll.root)}
            assert_right(roll, over_ssh(cluster, roll, env=variables, key=None))
        finally:
            agent.terminate()


@pytest.mark.parametrize(
    "lines, complaint",
    [
        ("", "its host key is not in"),
        ("{host} {other}", "is not the one in"),
        ("{right}@revoked {right}", "revoked"),
    ],
)
def test_a_host_must_be_known(cluster, roll, lines, complaint):
    right, other = cluster.host_line("ed25519"), (cluster.root / "user_ed25519.pub").read_text()
    known = roll.root / "known_hosts"
    known.write_text(lines.format(right=right, host=right.split()[0], other=other))
    run = over_ssh(cluster, roll, known_hosts=str(known))
    assert run.code == 2 and complaint in run.stderr, run.stderr
    assert not (roll.root / "ssh").exists()


@pytest.mark.parametrize("owner", ["user", "host"])
def test_rsa_works_or_is_named_as_the_cause(cluster, roll, owner):
    known = roll.root / "known_hosts"
    known.write_text(cluster.host_line("rsa" if owner == "host" else "ed25519"))
    key = cluster.root / ("user_rsa" if owner == "user" else "user_ed25519")
    run = over_ssh(cluster, roll, known_hosts=str(known), key=str(key))
    version = subprocess.check_output(["pkg-config", "--modversion", "libssh2"], text=True)
    if int(version.split(".")[1]) >= 11:
        assert_right(roll, run)
    else:
        assert run.code == 2 and "signs RSA only with SHA-1" in run.stderr, run.stderr


@pytest.mark.parametrize("kind", ["ssh", "slurm"])
def test_a_missing_program_and_another_version_are_clear_errors(cluster, roll, kind):
    program = roll.root / "old-bisectbot"
    roll.config["runners"] = [runner(cluster, kind, roll.root, program=str(program))]
    run = roll.bisect(cluster=cluster)
    assert run.code == 2 and "No such file" in run.stderr, run.stderr
    program.write_text("#!/bin/sh\necho bisectbot-worker 0.0.1/1\ncat > /dev/null\n")
    program.chmod(0o755)
    run = roll.bisect(cluster=cluster)
    assert run.code == 2 and "runs bisectbot 0.0.1/1" in run.stderr, run.stderr
