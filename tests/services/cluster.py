"""A real sshd and a real two-node Slurm, in a network namespace that has nothing but loopback.

Slurm reaches for other addresses by default, so nothing of it ever runs outside. This needs root.
"""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

SSH_PORT = 2222
ISOLATE = (
    "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && mount -t tmpfs none /run"
    " && mkdir /run/sshd && echo ready && exec cat"
)

SSHD_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {root}/host_ed25519
HostKey {root}/host_ecdsa
HostKey {root}/host_rsa
AuthorizedKeysFile {root}/authorized_keys
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
MaxStartups 100
SetEnv HOME={root}/home
"""

SLURM_CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
KillWait=2
NodeName=n[1-2] NodeHostname={host} NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=4
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Cluster:
    def __init__(self, root, program):
        self.root, self.program = Path(root), program
        self.variables = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "SLURM_CONF": str(self.root / "slurm.conf"),
        }
        self.daemons = {}

    def __enter__(self):
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", ISOLATE],
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n", "cannot make a network namespace"
        self.namespace = os.readlink(f"/proc/{self.holder.pid}/ns/net")
        assert self.namespace != os.readlink("/proc/self/ns/net")
        try:
            self._set_up_ssh()
            self._set_up_slurm()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.signal(self.processes(), signal.SIGKILL)
        for process in [self.holder, *self.daemons.values()]:
            process.communicate()

    def inside(self, *command, cwd="/"):
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", f"--wd={cwd}"]
        return [*enter, *map(str, command)]

    def run(self, *command):
        done = subprocess.run(
            self.inside(*command), env=self.variables, capture_output=True, text=True, check=False
        )
        return done.stdout

    def processes(self):
        """The command line of each process in the namespace, all of which this object started."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == self.namespace:
                    words = (entry / "cmdline").read_text(errors="replace")
                    found[int(entry.name)] = words.replace("\0", " ").strip()
        return found

    def work(self):
        """The processes that are not the services themselves."""
        own = {self.holder.pid, *(daemon.pid for daemon in self.daemons.values())}
        return {
            pid: words
            for pid, words in self.processes().items()
            if pid not in own and "slurmscriptd" not in words
        }

    @staticmethod
    def signal(pids, number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def ssh_runner(self, folder, **settings):
        return {
            "ssh": f"root@127.0.0.1:{SSH_PORT}",
            "key": str(self.root / "user_ed25519"),
            "known_hosts": str(self.root / "known_hosts"),
            "program": self.program,
            "dir": str(folder),
        } | settings

    def slurm_runner(self, folder, **settings):
        return {"slurm": {"partition": "main"}, "dir": str(folder)} | settings

    def host_line(self, kind):
        return f"[127.0.0.1]:{SSH_PORT} {(self.root / f'host_{kind}.pub').read_text()}"

    def start_sshd(self):
        self._start("sshd", "/usr/sbin/sshd", "-D", "-e", "-f", self.root / "sshd_config")
        wait_until(lambda: f":{SSH_PORT}" in self.run("ss", "-ltn"), "sshd")

    def kill_sshd(self):
        """The listener and every session."""
        pids = [pid for pid, words in self.processes().items() if words.startswith("sshd")]
        self.signal([self.daemons["sshd"].pid, *pids], signal.SIGKILL)
        self.daemons.pop("sshd").wait()

    def _start(self, name, *command):
        with open(self.root / f"{name}.log", "w") as log:
            self.daemons[name] = subprocess.Popen(
                self.inside(*command), env=self.variables, stdout=log, stderr=log
            )

    def _set_up_ssh(self):
        (self.root / "home").mkdir()
        # Login scripts do print.
        (self.root / "home/.bashrc").write_text("echo Welcome\n")
        for kind, size in (("ed25519", "256"), ("ecdsa", "256"), ("rsa", "2048")):
            for owner in ("host", "user"):
                path = self.root / f"{owner}_{kind}"
                self.run("ssh-keygen", "-q", "-t", kind, "-b", size, "-N", "", "-f", path)
        keys = "".join(path.read_text() for path in self.root.glob("user_*.pub"))
        (self.root / "authorized_keys").write_text(keys)
        (self.root / "known_hosts").write_text(self.host_line("ed25519"))
        (self.root / "sshd_config").write_text(SSHD_CONFIG.format(root=self.root, port=SSH_PORT))
        self.start_sshd()

    def _set_up_slurm(self):
        host, munge = socket.gethostname().split(".")[0], self.root / "munge"
        (self.root / "slurm.conf").write_text(SLURM_CONFIG.format(root=self.root, host=host))
        self.run("mungekey", "--create", f"--keyfile={munge}.key")
        files = [f"--{name}-file={munge}.{name}" for name in ("key", "pid", "seed")]
        # --force, since pytest's folders are private and munged wants its socket public.
        self._start("munged", "munged", "-F", "--force", f"--socket={munge}.socket", *files)
        wait_until(Path(f"{munge}.socket").exists, "munged")
        self._start("slurmctld", "slurmctld", "-D")
        wait_until(lambda: ":6817" in self.run("ss", "-ltn"), "slurmctld")
        for node in ("n1", "n2"):
            self._start(node, "slurmd", "-D", "-N", node)
        wait_until(lambda: self.run("sinfo", "-hNo", "%t").split() == ["idle"] * 2, "Slurm's nodes")
