"""`explain`: logs as people have them, baselines, patterns, output and bad input."""

import gzip
import io
import json
import zipfile

import pytest

from explaining import explain, filler, run_explain, signatures

LOG = """\
Successfully installed up-2.0.dev20240309 numpy-1.26.4
Traceback (most recent call last):
  File "/src/café/gen.py", line 9, in <module>
    lower(graph)
  File "/v/site-packages/up/passes.py", line 4, in lower
    raise KeyError(name)
KeyError: 'kl_div_backward'
"""
OTHER = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: old news\n'


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True)).encode()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


FORMS = {
    "github": b"\xef\xbb\xbf" + prefixed("2024-03-08T06:38:41.7806847Z "),
    "github-cli": prefixed("build (3.11)\tRun tests\t2024-03-08T06:38:41.7806847Z "),
    "github-cli-powershell": prefixed("build\tRun tests\t∩╗┐2024-03-08T06:38:41.7806847Z "),
    "browser": prefixed("Fri, 08 Mar 2024 06:38:41 GMT ").replace(b"  ", "\u00a0 ".encode()),
    "jenkins": prefixed("[2024-03-08T06:38:41.780Z] "),
    "jenkins-clock": prefixed("06:38:41  "),
    "gitlab": prefixed("2024-03-08T06:38:41.780684Z 01E "),
    "buildkite": prefixed("\x1b_bk;t=1712204283660\x07"),
    "travis": prefixed("travis_time:end:0a:start=1,finish=2\r\x1b[0K"),
    "docker": prefixed("#9 12.41 "),
    "compose": prefixed("tests-1  | "),
    "quoted": prefixed("> "),
    "indented": prefixed("    "),
    "progress": prefixed(" 40%\r 90%\r"),
    "colour": LOG.replace("Error", "\x1b[1;31mErr\x1b[0mor").encode(),
    "crlf": LOG.replace("\n", " \r\n").encode(),
    "cr": LOG.replace("\n", "\r").encode(),
    "no-last-newline": LOG.rstrip().encode(),
    "utf-16": LOG.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-unmarked": LOG.encode("utf-16-be"),
    "utf-16-cr": LOG.replace("\n", "\r").encode("utf-16"),
    "gzip": gzip.compress(LOG.encode()),
    "gzip-in-two": gzip.compress(LOG[:90].encode()) + gzip.compress(LOG[90:].encode()),
    "zip": zipped({"0_build.txt": LOG, "build/1_Set up.txt": "", "build/2_Run.txt": LOG}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_reads_the_same(form, tmp_path):
    assert explain(FORMS[form]) == explain(LOG)
    (tmp_path / "log").write_bytes(FORMS[form])
    assert json.loads(run_explain(tmp_path / "log", "--json", "-").stdout) == explain(LOG)


def test_a_failure_has_its_lines_frames_and_clues():
    found = explain(LOG)
    (failure,) = found["failures"]
    assert (failure["first_line"], failure["last_line"]) == (2, 7)
    assert failure["excerpt"] == LOG.split("\n", 1)[1].rstrip()
    assert failure["clues"][:2] == ["kl_div_backward", "lower"]
    assert [frame["function"] for frame in failure["frames"]] == ["lower", "<module>"]
    assert found["versions"] == {"up": "2.0.dev20240309", "numpy": "1.26.4"}


def test_invalid_bytes_change_no_signature():
    assert signatures(explain(b"\xff\x00\xc3\n" + LOG.encode("latin-1"))) == signatures(
        explain(LOG)
    )


def test_a_zip_is_read_from_a_pipe_that_has_a_name():
    done = run_explain("/dev/stdin", data=zipped({"a.txt": LOG}))
    assert done.returncode == 0, done.stderr
    assert b"kl_div_backward" in done.stdout


def test_a_zip_of_steps_is_read_in_their_order():
    failed = LOG + "##[error]Process completed with exit code 1.\n"
    steps = {"job/10_Report.txt": OTHER, "job/2_Test.txt": failed, "job/1_Probe.txt": OTHER}
    assert signatures(explain(zipped(steps))) == signatures(explain(LOG))


def test_a_job_that_passed_adds_nothing_to_one_that_failed():
    failed = LOG + "##[error]Process completed with exit code 1.\n"
    jobs = {"0_linux.txt": failed, "1_macos.txt": OTHER}
    assert signatures(explain(zipped(jobs))) == signatures(explain(LOG))


def test_a_long_traceback_keeps_its_start_and_its_error():
    frames = "".join(f'  File "f.py", line {n}, in f{n}\n    f{n + 1}()\n' for n in range(300))
    log = f"Traceback (most recent call last):\n{frames}KeyError: 'deep'\n"
    excerpt = explain(log)["failures"][0]["excerpt"]
    assert excerpt.startswith("Traceback") and excerpt.endswith("f300()\nKeyError: 'deep'")


def test_a_flood_neither_hides_the_cause_nor_goes_unsaid():
    flood = "".join(f"+ try\n{OTHER[:-1]} {n}\n" for n in range(500))
    found = explain(flood + "x" * 5_000_000 + "\n" + LOG)
    assert signatures(found) == signatures(explain(LOG))
    assert found["omitted"] > 0


def test_a_baseline_ranks_what_it_holds_lower_and_lists_the_drift(tmp_path):
    green = tmp_path / "green.log"
    green.write_text("Successfully installed up-2.0.dev20240308 numpy-1.26.4\n" + OTHER)
    found = explain(LOG.split("\n")[0] + "\n" + OTHER + LOG.split("\n", 1)[1], "--baseline", green)
    assert [(f["summary"][:5], f["in_baseline"]) for f in found["failures"]] == [
        ("KeyEr", False),
        ("Value", True),
    ]
    assert found["drifted"] == [
        {"name": "up", "before": "2.0.dev20240308", "after": "2.0.dev20240309"}
    ]
    assert explain(OTHER, "--baseline", green)["failures"][0]["in_baseline"]


EXIT = "##[error]Process completed with exit code 1.\n"


def against(tmp_path, green, red):
    (tmp_path / "green.log").write_text(green)
    return explain(red, "--baseline", tmp_path / "green.log")["failures"][0]


def test_a_baseline_finds_a_cause_that_has_no_word_for_an_error(tmp_path):
    def run(clock, folder, cause=""):
        noise = f"ERROR {clock} no cache in {folder}/index, pid {clock[-2:]}\n"
        return f"start at {clock}\n{cause}{filler(60)}{noise}{OTHER}"

    green = run("01:02:03", "/tmp/tmpab_cdefg")
    red = run("11:12:14", "/home/ci/work", "row 3 is two pixels short\n") + EXIT
    assert "old news" in explain(red)["failures"][0]["summary"]
    failure = against(tmp_path, green, red)
    assert (failure["summary"], failure["in_baseline"]) == ("row 3 is two pixels short", False)
    assert failure["summary"] in failure["excerpt"]
    other = against(tmp_path, green, red.replace("is two pixels short", "has no colour"))
    assert other["signature"] != failure["signature"]
    assert against(tmp_path, green, green + EXIT)["unidentified"]


def test_a_step_that_fails_in_the_baseline_too_did_not_fail_the_job(tmp_path):
    step = "##[group]Run ./{}\nshell: bash\n##[endgroup]\n"
    allowed = step.format("lint") + "error: line too long\n" + EXIT + step.format("compare")
    red = allowed + "error: golden file differs\n" + EXIT
    assert against(tmp_path, allowed, red)["summary"] == "error: golden file differs"


def test_a_long_excerpt_keeps_the_frames_that_matter_and_folds_the_rest():
    def frames(path, names):
        return "".join(f'  File "{path}", line 1, in {name}\n    {name}()\n' for name in names)

    runner = frames("/v/pluggy/_callers.py", filler(30, "hook").replace(" ", "_").split())
    log = (
        f"+ python run.py\nTraceback (most recent call last):\n{frames('run.py', ['main'])}{runner}"
        f"{frames('app.py', ['convert'])}{runner}{frames('/v/up/ops.py', ['lower'] * 40)}KeyError: 1\n"
    )
    excerpt = explain(log)["failures"][0]["excerpt"]
    assert all(text in excerpt for text in ("+ python run.py", "main()", "convert()", "lower()"))
    assert "pluggy" not in excerpt
    notes = "".join(f"a.h:{n}:1: note: candidate: 'void f(T{n})'\n" for n in range(200))
    excerpt = explain(f"a.cc:1:1: error: no match for 'f'\n{notes}")["failures"][0]["excerpt"]
    assert len(excerpt.splitlines()) < 10 and "lines ...]" in excerpt


def test_frames_crowd_no_exception_out_of_a_chain():
    frames = filler(30, '  File "app.py", line 3, in')
    link = "\nDuring handling of the above exception, another exception occurred:\n\n"
    errors = ["KeyError: 'token'", "OSError: no session", "TypeError: cannot pickle"]
    log = link.join(f"Traceback (most recent call last):\n{frames}{error}\n" for error in errors)
    excerpt = explain(log)["failures"][0]["excerpt"]
    assert [error for error in errors if error in excerpt] == errors


def test_the_configuration_adds_and_ignores_patterns(tmp_path):
    log = OTHER + "SIM-E42 lane 3 stalled\n"
    (tmp_path / "bisectbot.yml").write_text(
        "upstream: {repo: ../up}\n"
        "log:\n  patterns:\n"
        "    - {match: '^SIM-E\\d+', kind: crash}\n"
        "    - {match: old news, ignore: true}\n"
    )
    (failure,) = explain(log, cwd=tmp_path)["failures"]
    assert (failure["kind"], failure["summary"]) == ("crash", "SIM-E42 lane 3 stalled")


def test_the_text_formats_lead_with_the_cause_and_keep_a_log_as_text():
    log = LOG.replace("kl_div_backward", "``` @someone \x1b]0;title\x07").encode()
    terminal = run_explain("-", data=log).stdout.decode()
    markdown = run_explain("-", "--markdown", "-", data=log).stdout.decode()
    assert terminal.startswith("Root cause: KeyError") and "\x1b" not in terminal
    assert markdown.startswith("### Root cause: ````") and "\n````\nTraceback" in markdown


def test_a_shadowing_copy_is_named():
    log = (
        "Package Version Location\n------- ------- --------\nup      1.0     /v/site-packages\n"
        "up commit: 0123abc (checkout at /src/up, version 2.0a0)\n" + LOG.split("\n", 1)[1]
    )
    assert b"a copy of up in /v/site-packages" in run_explain("-", data=log.encode()).stdout
    assert b"a copy of" not in run_explain("-", data=LOG.encode()).stdout


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (gzip.compress(LOG.encode())[:-30], "cut short"),
        (zipped({"a.txt": LOG})[:-30], "zip data is damaged"),
        (b"\xfd7zXZ\x00", "packed with xz"),
        (None, "No such file"),
    ],
    ids=["gzip", "zip", "xz", "missing"],
)
def test_a_log_that_cannot_be_read_is_refused(data, reason, tmp_path):
    if data:
        (tmp_path / "log").write_bytes(data)
    done = run_explain(tmp_path / "log")
    assert done.returncode == 2
    assert "cannot read the log" in done.stderr.decode() and reason in done.stderr.decode()


def test_an_empty_log_has_nothing_that_fails():
    done = run_explain("-", data=b"")
    assert done.returncode == 4 and b"Nothing fails" in done.stdout
