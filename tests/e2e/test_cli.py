"""The command line itself: help, mistakes, streams, and what is installed beside the program."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from world import PROGRAM, environment

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def bot(tmp_path):
    def run(*arguments, **options):
        env = environment(XDG_STATE_HOME=str(tmp_path / "xdg"), **options.pop("env", {}))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run([PROGRAM, *arguments], cwd=tmp_path, env=env, text=True, **options)

    return run


def test_each_command_has_help_with_an_example(bot):
    commands = re.findall(r"^  (\w+) ", bot("--help").stdout, re.M)
    assert "jobs" in commands
    assert "worker" not in commands
    for command in commands:
        shown = bot(command, "--help")
        assert shown.returncode == 0
        assert re.search(rf"^Examples?:\n  .*bisectbot {command}", shown.stdout, re.M), command
        assert shown.stdout == bot("help", command).stdout
    assert re.fullmatch(r"bisectbot \d+\.\d+\.\d+\n", bot("--version").stdout)
    assert bot().returncode == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["jbos"], "hint: did you mean `bisectbot jobs`?"),
        (["jobs", "--jsno", "-"], "hint: did you mean --json?"),
        (["jobs", "-json"], "hint: did you mean --json?"),
        (["jobs", "--json", "--quiet"], "--json needs a value"),
        (["jobs", "--quiet=yes"], "--quiet takes no value"),
        (["jobs", "--limit", "1", "--limit=2"], "--limit is given twice"),
        (["jobs", "--limit", "-1"], "takes a whole number"),
        (["jobs", "extra"], "did not expect 'extra'"),
        (["trace"], "hint: for example: bisectbot trace"),
        (["trace", "1"], "`bisectbot init`"),
        (["trace", "1", "--config", "none.yml"], "none.yml"),
        (["--state", "x"], "needs a command"),
        (["report", "--json", "-", "--markdown", "-"], "both name '-'"),
        (["jobs", "--json", "."], "cause: Is a directory"),
        (["jobs", "--json", "/dev/null/x"], "cannot write '/dev/null/x'"),
        (["report"], "there are no jobs"),
        (["report", "abc"], "there is no job 'abc'"),
    ],
)
def test_a_mistake_exits_2_and_says_what_to_do(bot, arguments, said):
    done = bot(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert said in done.stderr


def test_results_go_where_the_flags_say(bot, tmp_path):
    done = bot("--json", "-", "jobs")
    assert json.loads(done.stdout) == {"schema": 1, "jobs": []}
    assert "no jobs" in done.stderr
    assert (tmp_path / "xdg/bisectbot").stat().st_mode & 0o777 == 0o700
    assert bot("jobs", "-q", "--json=new/jobs.json").stderr == ""
    assert (tmp_path / "new/jobs.json").read_text() == done.stdout
    full = bot("jobs", "--json", "/dev/full")
    assert full.returncode == 1
    assert "No space left" in full.stderr


def test_an_error_carries_no_codes_commands_or_secrets(bot):
    typed = "x\x1b[2J\n::error::y ##[group] not-a-real-token"
    said = bot(typed, env={"GH_TOKEN": "not-a-real-token"}).stderr
    assert "'x\n    : :error::y ## [group] ***'" in said


@pytest.mark.parametrize(("no_color", "colored"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_told_otherwise(bot, no_color, colored):
    reader, terminal = pty.openpty()
    bot("jbos", stderr=terminal, env={"TERM": "xterm", "NO_COLOR": no_color})
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert b"error: " in shown
    assert (b"\x1b[" in shown) == colored


def test_the_man_page_is_clean_and_has_the_flags(bot):
    page = bot("manual", "man").stdout
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    shown = subprocess.run(command, input=page, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    assert "bisectbot jobs [OPTIONS]" in shown.stdout
    assert "--limit N" in shown.stdout


@pytest.mark.parametrize(
    ("line", "offered"), [("jo", "jobs"), ("jobs --l", "--limit"), ("report --json x", "")]
)
def test_bash_completes(bot, line, offered):
    script = bot("manual", "bash").stdout
    script += f"COMP_WORDS=(bisectbot {line}) COMP_CWORD={len(line.split())}\n"
    script += '_bisectbot; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_the_layer_check_finds_each_breach(tmp_path):
    source = tmp_path / "bot/log/x.c"
    source.parent.mkdir(parents=True)
    source.write_text(
        '#include "bisectbot/base/text.h"\n#include "bisectbot/git/mirror.h"\n'
        '#include "../cli/cli.h"\n/* exit(1) */ f("puts(x)");\nprintf("%d", atoi(x));\n'
    )
    command = [ROOT / "tools/check_layers.py", "bot/log/x.c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == ["2", "3", "5", "5"]
