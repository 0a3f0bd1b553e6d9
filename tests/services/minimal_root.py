"""A root with nothing but the distribution's essential packages and those that are named.

It is made from this machine's installed copies, which takes seconds and no download.
"""

import os
import re
import subprocess

FIELDS = "${db:Status-Status}\t${Package}\t${Essential}\t${Provides}\t${Pre-Depends},${Depends}\n"
MERGED = ("bin", "sbin", "lib", "lib64")


def names(field, separator=","):
    return [re.match(r"[^ :]+", one.strip())[0] for one in field.split(separator) if one.strip()]


def with_dependencies(packages):
    needs, providers, pending = {}, {}, list(packages)
    for line in subprocess.check_output(["dpkg-query", "-Wf", FIELDS], text=True).splitlines():
        status, package, essential, provides, depends = line.split("\t")
        if status == "installed":
            needs[package] = [names(one, "|") for one in depends.split(",") if one.strip()]
            providers = dict.fromkeys(names(provides), package) | providers | {package: package}
            pending += [package] * (essential == "yes")
    found = set()
    while pending:
        if (package := pending.pop()) not in found:
            found.add(package)
            for choices in needs[package]:
                pending.append(next(providers[name] for name in choices if name in providers))
    return found


def make_root(root, packages):
    for name in MERGED:
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    listed = subprocess.check_output(["dpkg-query", "-L", *with_dependencies(packages)], text=True)
    paths = [
        path[1:]
        for path in dict.fromkeys(listed.splitlines())
        if re.match(r"/(?!usr/share/(doc|man|locale)/)", path)
        and path[1:] not in MERGED
        and (os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK)))
    ]
    copy = 'tar -C / --no-recursion -cf - -T - | tar -C "$0" --keep-directory-symlink -xf -'
    command = ["bash", "-o", "pipefail", "-c", copy, root]
    subprocess.run(command, input="\n".join(paths), text=True, check=True)
    # gcc's installation script makes this link.
    (root / "usr/bin/cc").symlink_to("gcc")
