"""`explain` on a gigabyte of build and test output, beside grep; then floods and baselines."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

MB = 1 << 20
STAMP = "2025-03-08T06:38:41.7806847Z "
WORDS = [
    "graph",
    "cache",
    "layout",
    "error",
    "stride",
    "shape",
    "kernel",
    "buffer",
    "pool",
    "failover",
    "reduce",
    "cast",
]
CAUSE = "cannot import name 'fuse_step' from 'torch.optim'"
ENDING = f"""\
Traceback (most recent call last):
  File "/src/backend/codegen.py", line 3, in <module>
    from torch.optim import fuse_step
ImportError: {CAUSE}
##[error]Process completed with exit code 1.
"""


def name(rng: random.Random) -> str:
    return "_".join(rng.sample(WORDS, 2))


def build_lines(rng: random.Random) -> Iterator[str]:
    for n in range(2000):
        source = f"csrc/{rng.choice(WORDS)}/{name(rng)}.cpp"
        yield f"[{n}/2000] Building CXX object CMakeFiles/core.dir/{source}.o"
        if n % 10 == 0:
            includes = " ".join(f"-I/src/third_party/{word}/include" for word in WORDS)
            yield f"/usr/bin/c++ {includes} -O2 -Wall -Werror=return-type -std=c++17 -c {source}"
        if n % 25 == 0:
            yield f"In file included from /src/{source}:3:"
            yield f"\x1b[1m/src/{source}:{n}:7: \x1b[35mwarning: \x1b[0munused variable 'error_code'"
            yield f"  {n} |   int error_code = 0;"
            yield "      |       ^~~~~~~~~~"


def test_lines(rng: random.Random) -> Iterator[str]:
    for n in range(3000):
        verdict = rng.choices(["PASSED", "SKIPPED", "XFAIL"], [92, 6, 2])[0]
        test = f"test/test_{name(rng)}.py::TestOps::test_{name(rng)}[float32-{n}]"
        yield f"[gw{n % 8}] [{n // 30:3}%] {verdict} {test}"
    yield "========== 2760 passed, 180 skipped, 60 xfailed in 412.77s (0:06:52) =========="
    for n in range(500):
        yield f"[ RUN      ] Core.{name(rng)}"
        yield f"[       OK ] Core.{name(rng)} ({n} ms)"
    for n in range(500):
        yield f"test_{name(rng)}_{n} (__main__.LoweringTest) ... ok"


def setup_lines(rng: random.Random) -> Iterator[str]:
    yield "##[group]Run ./ci/shard.sh"
    yield "shell: /usr/bin/bash -e {0}"
    yield "##[endgroup]"
    for word in WORDS:
        yield f"Requirement already satisfied: {word} in /venv/lib/python3.11/site-packages (1.2.0)"
        yield "\r".join(f"Receiving objects: {n}% ({n}/100)" for n in range(0, 101, 20))
        yield f"E0000 00:00:17.41 22 cuda_fft.cc:477] Unable to register {name(rng)} factory"
    yield "Traceback (most recent call last):"
    yield '  File "<string>", line 1, in <module>'
    yield f"ModuleNotFoundError: No module named '{name(rng)}'"


def realistic(megabytes: int) -> Iterator[bytes]:
    rng = random.Random(1)
    steps = []
    for _ in range(8):
        lines = [*setup_lines(rng), *build_lines(rng), *test_lines(rng)]
        steps.append("".join(f"{STAMP}{line}\n" for line in lines).encode())
    for n in range(megabytes * MB // len(steps[0]) + 1):
        yield steps[n % len(steps)]


def one_line(megabytes: int) -> Iterator[bytes]:
    for _ in range(megabytes):
        yield b"error: 0.1234, ." * (MB // 16)
    yield b"\n"


def errors(count: int) -> Iterator[bytes]:
    for n in range(count):
        yield f"[{n}/{count}] cc\nsrc/f{n}.c:1:2: error: 'name_{n}' undeclared\n".encode()


def failed_steps(count: int) -> Iterator[bytes]:
    yield ENDING.encode()
    for n in range(count):
        yield f"row {n} is wrong\n##[error]Process completed with exit code 1.\n".encode()


def distinct_lines(megabytes: int) -> Iterator[bytes]:
    """No two lines have the same shape, so a baseline's table overflows."""
    letters = bytes(ord("a") + byte % 26 for byte in range(256))
    rng = random.Random(1)
    for _ in range(megabytes):
        words = rng.randbytes(MB).translate(letters)
        yield b"".join(b"wrote " + words[at : at + 57] + b"\n" for at in range(0, MB, 64))


def timed(command: list[str]) -> tuple[float, float, float, bytes]:
    """Wall seconds, CPU seconds, peak megabytes and output."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.monotonic()
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-f", "%U %S %M", "-o", usage.name, *command],
            stdout=subprocess.PIPE,
            env=os.environ | {"LC_ALL": "C"},
            check=True,
        )
        user, system, kilobytes = map(float, usage.read().split())
        return time.monotonic() - start, user + system, kilobytes / 1024, done.stdout


def measure(
    title: str, make: Callable[[int], Iterator[bytes]], size: int, against: bool = False
) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "roll.log")
        green = Path(folder, "green.log")
        with log.open("wb") as out:
            out.writelines(make(size))
        if against:
            shutil.copy(log, green)
        with log.open("ab") as out:
            out.write(ENDING.encode())
        grep = ["grep", "-ciE", "error|fail|traceback", str(log)]
        explain = [os.environ["BISECTBOT"], "explain", str(log), "--json", "-"]
        if against:
            grep.append(str(green))
            explain += ["--baseline", str(green)]
        rounds = [(timed(grep), timed(explain)) for _ in range(3)]
    baseline, baseline_cpu, _, _ = min(pair[0] for pair in rounds)
    seconds, cpu, megabytes, output = min(pair[1] for pair in rounds)
    summaries = [failure["summary"] for failure in json.loads(output)["failures"]]
    found = CAUSE in summaries[0] or (make is errors and "name_0" in summaries[0])
    print(
        f"{title:38} explain {seconds:5.2f} s (CPU {cpu:4.2f}) {megabytes:3.0f} MB   "
        f"grep {baseline:5.2f} s (CPU {baseline_cpu:4.2f})   "
        f"{seconds / baseline:5.1f}x   root cause {'found' if found else 'MISSED'}",
        flush=True,
    )
    return found


def main() -> int:
    results = [
        measure("1 GB of builds and tests", realistic, 1024),
        measure("one line of 50 MB", one_line, 50),
        measure("one line of 100 MB", one_line, 100),
        measure("500,000 distinct errors", errors, 500_000),
        measure("1,000,000 distinct errors", errors, 1_000_000),
        measure("50,000 failed steps", failed_steps, 50_000),
        measure("100,000 failed steps", failed_steps, 100_000),
        measure("512 MB, and a baseline as large", realistic, 512, against=True),
        measure("1 GB, and a baseline as large", realistic, 1024, against=True),
        measure("256 MB of distinct lines, with one", distinct_lines, 256, against=True),
        measure("512 MB of distinct lines, with one", distinct_lines, 512, against=True),
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
