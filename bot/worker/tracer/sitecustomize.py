"""Records the lines that this Python process runs, in the file that BISECT_TRACE names.

Python imports this at start-up in every process of a traced test; start.sh sees to that. The tracer
is the standard library's. coverage.py would have to be installed beside the test, and it saves its
data at exit, which a test that hangs or crashes never reaches. Here each line is appended to the
file when it first runs, as PATH, a tab and its number, after an "i" if an import ran it.
"""

import atexit
import os
import sys
import threading
import trace
from fcntl import F_DUPFD_CLOEXEC, fcntl
from importlib import import_module
from os import write  # bound now, as a test may mock it
from types import CodeType, FrameType
from typing import Any, Dict, Set, Tuple

# A function is no longer followed once a line of it has run this often, which bounds the slowdown.
HOT = 20_000
# A program that closes every descriptor will not get this one again for a file of its own.
HIGH_DESCRIPTOR = 200
STANDARD_LIBRARY = os.path.dirname(os.__file__)
TEST_RUNNER = ("/_pytest/", "/xdist/", "/execnet/")


class Journal(Dict[Tuple[str, int], int]):
    """The tracer's counts, by file and line."""

    def __init__(self, mark: str) -> None:
        self.mark = mark

    def __setitem__(self, place: Tuple[str, int], count: int) -> None:
        dict.__setitem__(self, place, count)
        if count == 1:
            line = f"{place[0]}\t{self.mark}{place[1]}\n"
            try:  # noqa: SIM105
                write(descriptor, line.encode("utf-8", "replace"))
            except OSError:
                pass
        elif count >= HOT:
            frame = sys._getframe(2)
            frame.f_trace_lines = False
            hot.add(frame.f_code)


def line_counter(mark: str) -> Any:
    tracer: Any = trace.Trace(count=True, trace=False)
    tracer.counts = Journal(mark)
    return tracer.localtrace


def is_wanted(path: str) -> bool:
    standard = path.startswith(STANDARD_LIBRARY) and "-packages/" not in path
    return not (standard or path.startswith("<") or any(part in path for part in TEST_RUNNER))


def on_call(frame: FrameType, event: str, argument: Any) -> Any:
    """A frame inherits its caller's counter, which is how the work of an import is known."""
    code, caller = frame.f_code, frame.f_back
    path = code.co_filename
    if path not in wanted:
        wanted[path] = is_wanted(path)
    frame.f_trace_lines = wanted[path] and code not in hot
    if (caller and caller.f_trace is importing) or path.startswith("<frozen importlib"):
        return importing
    return running


def run_hidden_sitecustomize() -> None:
    ours = sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    try:
        import_module(__name__)
    except ImportError:
        sys.modules[__name__] = ours


hot: Set[CodeType] = set()
wanted: Dict[str, bool] = {}
importing, running = line_counter("i"), line_counter("")
run_hidden_sitecustomize()
if "BISECT_TRACE" in os.environ and sys.version_info >= (3, 7):  # noqa: UP036
    opened = os.open(os.environ["BISECT_TRACE"], os.O_WRONLY | os.O_APPEND)
    descriptor = fcntl(opened, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    os.close(opened)
    atexit.register(sys.settrace, None)
    threading.settrace(on_call)
    sys.settrace(on_call)
