"""A real podman with a store of its own, and images made from this machine's files."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tools import tool

# No registry is asked. The limits and the runtime suit machines that are themselves containers.
ARGS = ["--pull=never", "--runtime=runc", "--ulimit", "nofile=1024:1024"]
ARGS += ["--ulimit", "nproc=1024:1024"]
BUSYBOX, PYTHON = "localhost/busybox:1", "localhost/python:1"
PYTHON_PATH = "/opt/python/bin/python3"
# The Python image claims this platform, so that its wheels fit nothing else here.
PLATFORM = "linux_elsewhere"

WRAPPER = """\
#!/bin/sh
[ ! -e {root}/fault ] || . {root}/fault
exec {podman} --root={root}/store --runroot={root}/run --tmpdir={root}/tmp --events-backend=none \
--cgroup-manager=cgroupfs "$@"
"""


def copy_libraries(root, *programs):
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listed)):
        target = root / library[1:]
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)


class Engine:
    def __init__(self, root):
        self.root = Path(root)
        self.program = self.root / "podman"
        self.program.write_text(WRAPPER.format(root=root, podman=tool("podman")))
        self.program.chmod(0o755)
        self.fault = self.root / "fault"  # shell commands that run in front of each call
        self.files = self.root / "files"
        (self.files / "bin").mkdir(parents=True)
        shutil.copy(tool("busybox"), self.files / "bin")
        copy_libraries(self.files, tool("busybox"))
        for applet in subprocess.check_output(["busybox", "--list"], text=True).split():
            if applet != "busybox":
                (self.files / "bin" / applet).symlink_to("busybox")
        self.make(BUSYBOX, "EDITION=1")

    def __call__(self, *arguments):
        return subprocess.check_output([self.program, *arguments], text=True).split()

    def make(self, name, *variables):
        changes = [f"--change=ENV {variable}" for variable in variables]
        subprocess.run(["tar", "-cf", self.root / "image.tar", "-C", self.files, "."], check=True)
        self("import", "--quiet", *changes, self.root / "image.tar", name)

    def make_python(self, packages):
        """This interpreter under /opt/python, with pip and `packages`, a map of paths to texts."""
        prefix, python = self.files / "opt/python", os.path.realpath(sys.executable)
        stdlib = Path(sysconfig.get_path("stdlib"))
        unneeded = shutil.ignore_patterns("config-*", "test", "*-packages", "sitecustomize.*")
        shutil.copytree(stdlib, prefix / "lib" / stdlib.name, ignore=unneeded)
        (prefix / "bin").mkdir()
        shutil.copy(python, prefix / "bin/python3")
        copy_libraries(self.files, python, *stdlib.glob("lib-dynload/*.so"))
        ask = [prefix / "bin/python3", "-Ic", "import site; print(site.getsitepackages()[0])"]
        site = Path(subprocess.check_output(ask, text=True).strip())
        shutil.copytree(Path(sysconfig.get_path("purelib"), "pip"), site / "pip")
        for path, text in packages.items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_text(text)
        self.make(PYTHON, "PATH=/opt/python/bin:/bin", f"_PYTHON_HOST_PLATFORM={PLATFORM}")
        shutil.rmtree(prefix)

    def steps(self, image=BUSYBOX):
        return {"image": image, "engine": str(self.program), "engine_args": list(ARGS)}

    def containers(self):
        return self("ps", "--all", "--quiet")

    def close(self):
        self.fault.unlink(missing_ok=True)
        self("rm", "--all", "--force")
        subprocess.run(["umount", "--quiet", self.root / "store/overlay"], check=False)
