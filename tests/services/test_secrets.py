"""A step looks for this test's own dummy credentials, in the places where this test put them."""

import pytest

from bots import Action, become_app, ended, failed_roll
from world import git

SEARCH = """\
{{
  for file in /proc/self/environ "/proc/$(cat '{counts}/pid')/environ" '{key}' \\
      '{app}/.git/config' .git/config '{state}/state.db'; do
    tr '\\0' '\\n' <"$file" | grep -a -e dummy-token -e 'PRIVATE KEY' -e 'SQLite format' || true
  done
  echo searched
}} 2>/dev/null >>'{counts}/found'
"""


@pytest.mark.parametrize(
    ("sandbox", "spelling"), [(None, "{key}"), (None, "../{key.name}\n"), ("off", "{key}")]
)
def test_a_step_finds_no_credential(world, github, sandbox, spelling):
    # Beneath steps.writable, where nothing else would hide them.
    world.config["steps"]["writable"] = [str(world.root)]
    world.config["steps"]["pass_env"] = ["GITHUB_TOKEN", "BISECTBOT_APP_KEY_FILE"]
    if sandbox:
        world.config["steps"]["sandbox"] = sandbox
    action = Action(world, github)
    key = become_app(action.env, github, world.root)
    action.env["BISECTBOT_APP_KEY_FILE"] = spelling.format(key=key)
    action.env["GITHUB_TOKEN"] = "dummy-token-in-the-environment"
    search = SEARCH.format(counts=world.counts, key=key, app=world.app, state=world.state)
    world.config["build"]["run"] = search + world.config["build"]["run"]
    world.config["test"]["run"] = search + world.config["test"]["run"]
    failed_roll(world)
    git(world.app, "config", "http.extraHeader", "Authorization: dummy-token-in-git")
    command = f"/bisect {world.commits[19]}..{world.commits[20]}"
    event = github.comment_event(github.add_issue(), command)
    with github.lock:  # holds the bot up until its id is written
        bot = action.start("issue_comment", event)
        (world.counts / "pid").write_text(str(bot.pid))
    ended(bot)
    assert world.counted("builds")
    found = (world.counts / "found").read_text(errors="replace")
    if not sandbox:
        assert set(found.splitlines()) == {"searched"}
        return
    # The control: without the sandbox, the same search succeeds.
    for secret in ("dummy-token-in-the-environment", "dummy-token-in-git", "PRIVATE KEY", "SQLite"):
        assert secret in found
