"""Print, as one line of JSON, what bisectbot needs to know of the interpreter that runs this.

It runs under the user's Python, from 3.6 on, where nothing need be installed.
"""

import glob
import json
import os
import platform
import sys
import sysconfig

# The names that manylinux had before it was numbered by glibc's version.
LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def glibc_minor() -> int:
    try:
        version = os.confstr("CS_GNU_LIBC_VERSION") or ""
        return int(version.split(".")[1].split("-")[0])
    except (ValueError, OSError, IndexError):
        return 0


def platforms() -> "list[str]":
    native = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    machine = native.partition("_")[2]
    if sys.maxsize < 2**32:
        machine = {"x86_64": "i686", "aarch64": "armv7l"}.get(machine, machine)
    found = []
    oldest = 5 if machine in ("x86_64", "i686") else 17
    for minor in range(glibc_minor(), oldest - 1, -1):
        found.append(f"manylinux_2_{minor}_{machine}")
        if minor in LEGACY_MANYLINUX:
            found.append(f"{LEGACY_MANYLINUX[minor]}_{machine}")
    if not found and glob.glob("/lib/ld-musl-*"):
        found = [f"musllinux_1_{minor}_{machine}" for minor in (2, 1, 0)]
    return [*found, f"linux_{machine}"]


def tags() -> "list[str]":
    """The tags that this interpreter accepts, in pip's order of preference."""
    minor = sys.version_info[1]
    name = {"cpython": "cp", "pypy": "pp"}.get(sys.implementation.name, sys.implementation.name)
    own = f"{name}3{minor}"
    abi = (sysconfig.get_config_var("SOABI") or "none").split("-")
    stable = name == "cp" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    pairs = [f"{own}-cp{abi[1]}" if name == "cp" else f"{own}-{'_'.join(abi[:2])}"]
    pairs += [f"{own}-abi3"] if stable else []
    pairs += [f"{own}-none"]
    pairs += [f"cp3{older}-abi3" for older in range(minor - 1, 1, -1) if stable]
    pure = [f"py3{minor}", "py3"] + [f"py3{older}" for older in range(minor - 1, -1, -1)]
    pairs += [f"{python}-none" for python in pure]
    systems = platforms()
    return [f"{pair}-{system}" for pair in pairs for system in systems] + [
        f"{python}-none-any" for python in [own, *pure]
    ]


def markers() -> "dict[str, str]":
    return {
        "implementation_name": sys.implementation.name,
        "implementation_version": ".".join(map(str, sys.implementation.version[:3])),
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_release": platform.release(),
        "platform_system": platform.system(),
        "platform_version": platform.version(),
        "python_full_version": platform.python_version(),
        "python_version": ".".join(map(str, sys.version_info[:2])),
        "sys_platform": sys.platform,
    }


def main() -> None:
    description = {
        "executable": sys.executable,
        "version": ".".join(map(str, sys.version_info[:3])),
        "build": [
            os.path.realpath(sys.executable),
            sys.version,
            str(sysconfig.get_config_var("SOABI")),
            platforms()[0],
        ],
        "tags": tags(),
        "markers": [f"{name}={value}" for name, value in markers().items()],
    }
    print("\n" + json.dumps(description))


main()
