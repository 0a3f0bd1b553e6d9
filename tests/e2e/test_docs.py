"""Keeps the manual, the examples and the schema in step with the program."""

import functools
import json
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from world import PROGRAM

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@functools.cache
def says(*arguments):
    return subprocess.check_output([PROGRAM, *arguments], text=True)


def commands():
    return re.findall(r"^  (\w+) ", says("--help"), re.M)


def flags(command):
    return set(re.findall(r"^  (--[\w-]+)", says(command, "--help"), re.M))


def schema():
    return json.loads(says("manual", "schema"))


def keys(node, prefix=""):
    for name, child in node.get("properties", {}).items():
        yield prefix + name, child
        yield from keys(child, f"{prefix}{name}.")


def sections(name):
    parts = re.split(r"^## (.+)\n", (ROOT / "docs" / name).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def listed_flags(text):
    items = re.findall(r"^- (`--.*?)(?:: |$)", text, re.M)
    return set(re.findall(r"`(--[\w-]+)", " ".join(items)))


def test_the_page_of_commands_has_exactly_their_flags():
    page = sections("commands.md")
    common = listed_flags(page["Common options"])
    assert {title for title in page if title.islower()} == set(commands())
    assert common <= flags("run")
    for command in commands():
        assert listed_flags(page[command]) == flags(command) - common, command


def test_the_page_of_keys_has_exactly_the_keys_and_their_defaults():
    text = (ROOT / "docs/configuration.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+\.[\w.]+)` \|.*\|(.*)\|$", text, re.M))
    known = {name: key for name, key in keys(schema()) if "." in name}
    known = {name: key for name, key in known.items() if "dependencies.build." not in name}
    assert rows.keys() == known.keys()
    for name, key in known.items():
        if "default" in key:
            assert rows[name].strip() == f"`{key['default']}`", name


def test_the_page_of_troubles_quotes_what_the_program_says():
    source = "".join(path.read_text() for path in ROOT.glob("bot/**/*.c"))
    source = re.sub(r'"\s+"', "", source)
    quoted = re.findall(r"^\| `([^`]+)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(quoted) > 20
    for message in quoted:
        for part in message.split("…"):
            assert part.strip() in source, message


@each_page
def test_command_lines_in_the_manual_use_real_flags(page):
    text = page.read_text().replace("\\\n", " ")
    for command, rest in re.findall(rf"bisectbot ({'|'.join(commands())})\b([^`|#;&\n]*)", text):
        assert set(re.findall(r" (--[\w-]+)", rest)) <= flags(command), rest


@each_page
def test_keys_in_the_manual_exist(page):
    known = dict(keys(schema()))
    for name in re.findall(r"`(\w+\.[a-z_.]+)[`:]", page.read_text()):
        is_file = re.search(r"\.(md|py|yml|json|txt|log|com|sh|db|[ch])$", name)
        of_actions = re.match(r"github\.(token|event|workspace|ref|sha)", name)
        assert name in known or name.split(".")[0] not in known or is_file or of_actions, name


@each_page
def test_links_in_the_manual_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor


def test_the_schema_accepts_the_examples_and_no_mistakes():
    jsonschema.Draft7Validator.check_schema(schema())
    validator = jsonschema.Draft7Validator(schema())
    blocks = [b for p in PAGES for b in re.findall(r"```yaml\n(.*?)```", p.read_text(), re.S)]
    files = [*ROOT.glob("config/*.yml"), ROOT / "tests/fuzz/corpus/config/small.json"]
    examples = [yaml.safe_load(text) for text in blocks + [file.read_text() for file in files]]
    minimal = {"upstream": {"repo": "."}}
    ours = [e for e in examples if isinstance(e, dict) and e.keys() & schema()["properties"].keys()]
    assert len(ours) > 5
    for example in ours:
        upstream = minimal["upstream"] | example.get("upstream", {})
        validator.validate(example | {"upstream": upstream})
    for wrong in [
        {"dependencies": [{}]},
        {"tests": {}},
        {"test": {"timeout": 30}},
        {"runners": [1]},
    ]:
        assert not validator.is_valid(minimal | wrong), wrong
