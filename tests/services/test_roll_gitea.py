from world import MARGIN, git


def test_a_partial_roll_is_one_pull_request_that_names_what_blocks_the_rest(world, gitea):
    culprit = world.change(26, "Widen the margin", *MARGIN)
    world.write_upstream()
    head = world.write_downstream()
    repo = gitea.add_repo(world.app, private=True)
    git(world.app, "remote", "add", "origin", f"{gitea.url}/{repo}.git")

    for aim in (["--to", world.nightlies[1].version], []):
        done = world.bot("roll", "--pr", *aim, env=gitea.env)
        assert done.code == 0, done.stderr

    (pull,) = gitea.api("GET", f"/repos/{repo}/pulls")
    assert pull["title"] == f"Roll flint to {world.nightlies[2].version}"
    assert culprit.commit[:7] in pull["body"]
    assert pull["html_url"] in done.stdout
    (commit,) = gitea.api("GET", f"/repos/{repo}/commits?sha={pull['head']['ref']}&limit=1")
    assert [file["filename"] for file in commit["files"]] == ["flint-requirements.txt"]
    assert gitea.api("GET", f"/repos/{repo}/branches/main")["commit"]["id"] == head
