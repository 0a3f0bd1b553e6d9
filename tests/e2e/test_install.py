import os
import subprocess
from pathlib import Path

from world import PROGRAM


def test_an_installation_has_the_program_and_its_manual(tmp_path):
    build = os.path.dirname(PROGRAM)
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path], check=True)
    made = {
        "man": "share/man/man1/bisectbot.1",
        "bash": "share/bash-completion/completions/bisectbot.bash",
        "schema": "share/bisectbot/bisectbot.schema.json",
    }
    for part, path in made.items():
        printed = subprocess.check_output([tmp_path / "bin/bisectbot", "manual", part], cwd="/")
        assert printed == Path(tmp_path, path).read_bytes()
    assert (tmp_path / "share/bisectbot/config/pytorch.yml").exists()
    assert (tmp_path / "share/doc/bisectbot/docs/commands.md").exists()
