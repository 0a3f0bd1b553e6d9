"""How the bot talks to the API. `/bisect help` is the shortest way to a comment."""

import time

import pytest

from bots import Action, become_app
from fake_github import FakeGitHub


@pytest.fixture
def action(world, github):
    github.add_issue()
    return Action(world, github)


def test_help_is_answered_once_however_often_it_is_delivered(action, github):
    event = github.comment_event(1, "/Bisect  HELP\r\nthanks")
    action.handle("issue_comment", event)
    assert "handled already" in action.handle("issue_comment", event).stdout
    [reply] = github.comments_on(1)
    assert "`/bisect GOOD..BAD`" in reply
    assert action.outputs["status"] == "no_job"


def test_a_mistake_gets_the_right_form_and_stays_text(action, github):
    action.say(1, "/bisect @everyone<b>#12")
    [reply] = github.comments_on(1)
    assert "`@everyone<b>#12` is neither a range nor an option" in reply
    assert "`/bisect GOOD..BAD`" in reply


@pytest.mark.parametrize("author", ["stranger", "unknown", "other-app[bot]"])
def test_only_write_access_counts(action, github, author):
    event = github.comment_event(1, "/bisect", author)
    event["comment"]["author_association"] = "OWNER"
    assert "no write access" in action.handle("issue_comment", event).stdout
    assert [request.path.rpartition("/")[2] for request in github.requests] == [
        "permission",
        "reactions",
    ]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("issue_comment", {"action": "edited"}),
        ("issue_comment", {"comment": {"id": 1, "body": "> /bisect", "user": {"login": "x"}}}),
        ("push", {}),
    ],
)
def test_other_events_cost_no_request(action, github, name, change):
    action.handle(name, github.comment_event(1, "/bisect") | change)
    assert not github.requests


def test_a_broken_event_is_a_usage_error(action):
    assert "not a JSON object" in action.handle("issue_comment", [], code=2).stderr


@pytest.mark.parametrize("login", ["bisect-user", "github-actions[bot]"])
def test_a_copied_marker_on_a_later_page_is_not_the_bots(action, github, login):
    github.login, github.page_size = login, 2
    event = github.comment_event(1, "/bisect help")
    marker = f"<!-- bisectbot reply event=comment-{event['comment']['id']} -->\n"
    for _ in range(4):
        github.add_comment(1, marker, "stranger")
    action.handle("issue_comment", event)
    action.handle("issue_comment", event)
    assert len(github.comments_on(1)) == 1
    assert len(github.sent("GET", "comments$")) == 6


@pytest.mark.parametrize("status", [None, 502])
@pytest.mark.parametrize("applied", [True, False])
def test_a_lost_answer_never_posts_twice(action, github, status, applied):
    github.fail("POST", "comments$", status, applied=applied)
    action.say(1, "/bisect help")
    assert len(github.comments_on(1)) == 1
    assert len(github.sent("POST", "comments$")) == (1 if applied else 2)


def test_a_post_that_lands_after_its_retry_is_removed(action, github):
    github.fail("POST", "comments$", 504)

    def land_late(request, template, status, body):
        if request.method == "POST":
            github.add_comment(1, request.body["body"], github.login)
        return body

    github.complete = land_late
    action.say(1, "/bisect help")
    assert len(github.comments_on(1)) == 1


@pytest.mark.parametrize("status", [403, 429])
def test_a_secondary_rate_limit_is_waited_out(action, github, status):
    github.fail("POST", "comments$", status, headers={"Retry-After": "1"})
    assert "waiting 1 s" in action.say(1, "/bisect help").stderr
    refused, accepted = github.sent("POST", "comments$")
    assert accepted.at - refused.at >= 0.99
    assert len(github.comments_on(1)) == 1


def test_the_hourly_quota_is_waited_for(action, github):
    reset = int(time.time()) + 2
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
    github.fail("GET", "permission$", 403, headers=headers)
    action.say(1, "/bisect help")
    assert github.sent("GET", "permission$")[1].at >= reset


def test_a_refusal_is_not_retried_and_has_a_hint(action, github):
    github.fail("POST", "comments$", 403, message="Resource not accessible by integration")
    stderr = action.say(1, "/bisect help", code=1).stderr
    assert "not accessible" in stderr and "hint: give the token write access" in stderr
    assert len(github.sent("POST")) == 1


def test_the_token_follows_no_redirect_and_no_link(action, github):
    with FakeGitHub() as elsewhere:
        github.fail("GET", "permission$", 301, headers={"Location": f"{elsewhere.url}/user"})
        assert "has moved" in action.say(1, "/bisect help", code=1).stderr
        github.url, github.page_size = elsewhere.url, 1
        action.say(1, "/bisect help")
        assert len(github.comments_on(1)) == 1
        assert not elsewhere.requests


def test_an_app_renews_a_token_that_expires(action, github, tmp_path):
    become_app(action.env, github, tmp_path)
    github.fail("POST", "comments$", 401)
    action.say(1, "/bisect help")
    refused, accepted = github.sent("POST", "comments$")
    assert refused.token != accepted.token
    assert [r.body for r in github.sent("POST", "access_tokens")] == [{"repositories": ["app"]}] * 2
    assert len(github.comments_on(1)) == 1
