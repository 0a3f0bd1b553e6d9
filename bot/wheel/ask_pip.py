"""Ask this interpreter's pip a question, and print the answer as one line of JSON.

`settings` is where it would look for packages. `markers` evaluates those on the standard input.
"""

import glob
import importlib
import importlib.util
import json
import os
import site
import sys
import sysconfig


def find_pip() -> None:
    """Where pip is not installed, use the user's, or the wheel that `venv` would install."""
    if importlib.util.find_spec("pip") is None:
        bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
        sys.path.append(site.getusersitepackages())
        for folder in (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled):
            sys.path += glob.glob(os.path.join(glob.escape(folder), "pip-*.whl"))


def pip_settings() -> "dict[str, object]":
    """Ask pip's own option parser, which knows its files, its variables and its defaults."""
    known = importlib.import_module("pip._internal.cli.cmdoptions")
    parsers = importlib.import_module("pip._internal.cli.parser")
    parser = parsers.ConfigOptionParser(name="install", add_help_option=False)
    parser.add_option_group(known.make_option_group(known.index_group, parser))
    parser.add_option(known.cert())
    options = parser.parse_args([])[0]
    links = [
        link if ":" in link else os.path.abspath(os.path.expanduser(link))
        for link in options.find_links
    ]
    return {
        "indexes": [] if options.no_index else [options.index_url, *options.extra_index_urls],
        "find_links": links,
        "certificates": options.cert,
    }


def evaluate_markers() -> "list[bool]":
    """No extra is asked for, and a marker that cannot be read is false."""
    parse = importlib.import_module("pip._vendor.packaging.markers").Marker
    question = json.loads(sys.stdin.buffer.read())
    variables = dict(entry.split("=", 1) for entry in ["extra=", *question["variables"]])
    answers = []
    for marker in question["markers"]:
        try:
            answers.append(bool(parse(marker).evaluate(variables)))
        except (ValueError, KeyError, SyntaxError, RecursionError):
            answers.append(False)
    return answers


find_pip()
print("\n" + json.dumps(pip_settings() if sys.argv[1] == "settings" else evaluate_markers()))
