"""The server under load, killed in the middle of it."""

import collections
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor

from bots import Server, forge_env, wait_for
from fake_github import timestamp

DELIVERIES = 1000


def test_every_accepted_delivery_is_handled_exactly_once(world, github):
    events = [github.comment_event(github.add_issue(), "/bisect help") for _ in range(DELIVERIES)]
    # The catch-up must not be able to make up for a delivery that the queue lost.
    for comment in github.comments.values():
        comment["created_at"] = comment["updated_at"] = timestamp(0)
    server = Server(world.root, github.repo, forge_env(world, github))
    accepted, lock = set(), threading.Lock()

    def deliver(event, kill_at=None):
        try:
            status, _ = server.deliver("issue_comment", event)
        except (OSError, http.client.HTTPException):
            return
        assert status == 202
        with lock:
            accepted.add(event["issue"]["number"])
            if len(accepted) == kill_at:
                server.kill()

    with ThreadPoolExecutor(20) as senders:
        with server:
            list(senders.map(lambda event: deliver(event, DELIVERIES // 2), events))
        assert DELIVERIES // 2 <= len(accepted) < DELIVERIES
        with server:
            # Only what got no 202 is sent again. The second kill hits the workers.
            list(senders.map(deliver, [e for e in events if e["issue"]["number"] not in accepted]))
            assert len(accepted) == DELIVERIES
            wait_for(lambda: server.health["done"] >= DELIVERIES // 2)
            server.kill()
        with server:
            server.wait_until_done(DELIVERIES)
    posts = collections.Counter(request.path for request in github.sent("POST", "comments$"))
    assert len(posts) == DELIVERIES and set(posts.values()) == {1}
    assert all(len(github.comments_on(issue)) == 1 for issue in accepted)
