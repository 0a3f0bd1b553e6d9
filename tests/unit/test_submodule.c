/* Which submodules are fetched from where, and the commits that move one. */
#include "rig.h"

#include "bisectbot/git/submodule.h"
#include "bisectbot/trial/submodule.h"

/* `add PATH URL COMMIT` in the upstream. Nothing listens on port 9. */
#define ADD                                                                                        \
    "gone=http://127.0.0.1:9; add() { git config -f .gitmodules submodule.$1.path $1\n"            \
    "git config -f .gitmodules submodule.$1.url $2; git add .gitmodules\n"                         \
    "git update-index --add --cacheinfo 160000 $(git rev-parse $3) $1; }\n"

static void use_mirror(struct rig *rig, const char *start)
{
    fixture_shell(rig->fixture, "git clone -q up mirrors/team/dep");
    BB_PUSH(rig->arena, &rig->config.upstream.submodules.mirrors,
            bb_text_format(rig->arena, "%s\n%s/mirrors", start, rig->fixture->dir));
}

static void a_build_uses_mirrors_and_leaves_out_what_is_skipped(void **state)
{
    struct rig *rig = *state;
    use_mirror(rig, "http://127.0.0.1:9/");
    fixture_shell(rig->fixture,
                  "cd up; " ADD "add lib $gone/team/dep one; add doc/theme $gone/theme one\n"
                  "git commit -qm modules; git tag modules");
    rig->config.upstream.submodules.skip = BB_TEXTS("doc/");
    rig->config.build.run =
        "git submodule -q update --init 2>/dev/null; cat lib/value; ls doc/theme";
    assert_string_equal(rig_output(rig, rig_build(rig, "modules")), "1\n");
}

static void a_mirror_serves_only_addresses_beneath_its_start(void **state)
{
    struct rig *rig = *state;
    fixture_shell(
        rig->fixture,
        "cd up; " ADD "add a https://git.invalid/x/y.git one\n"
        "add b https://git.invalid/big/y one; add c git@git.invalid:x/y one\n"
        "add d https://git.invalid.invalid/x one; add e https://git.invalid/x/../../y one\n"
        "git commit -qm modules");
    struct bb_submodules_config config = {
        .mirrors = BB_TEXTS("https://git.invalid/big\n/big/", "https://git.invalid\n/all",
                            "git@git.invalid:\nme@mirror.invalid:")};
    struct bb_source source = rig_build(rig, "HEAD").upstream;
    struct bb_superproject parent = {source.git_dir, source.commit, source.url, "",
                                     source.url,     &config};
    struct bb_submodules submodules;
    struct bb_texts trusted = {0};
    assert_ok(rig->fixture,
              bb_submodules_list(rig->arena, rig->fixture->loop, &parent, &submodules, rig->err));
    BB_EACH (const struct bb_submodule, submodule, &submodules)
        BB_PUSH(rig->arena, &trusted, submodule->trusted ? submodule->fetch_url : "-");
    assert_string_equal(bb_texts_join(rig->arena, &trusted, " "),
                        "/all/x/y.git /big/y me@mirror.invalid:x/y - -");
}

static void a_commit_that_only_moves_a_submodule_can_be_entered(void **state)
{
    struct rig *rig = *state;
    use_mirror(rig, "http://127.0.0.1:9");
    fixture_shell(rig->fixture,
                  "cd up; " ADD "add deep/lib $gone/team/dep one; git commit -qm old\n"
                  "git tag old; add deep/lib $gone/team/dep two\n"
                  "echo news > same; git add same; git commit -qm new; git tag new");
    struct bb_context context = {.loop = rig->fixture->loop,
                                 .state_dir = fixture_path(rig->fixture, "state")};
    struct bb_sink sink = {0};
    struct bb_job job = {
        .arena = rig->arena, .context = &context, .config = &rig->config, .sink = &sink};
    struct bb_source new = rig_build(rig, "new").upstream;
    struct bb_repo *repo = NULL;
    struct bb_submodule_move move;
    assert_ok(rig->fixture, bb_repo_open(new.git_dir, &repo, rig->err));
    assert_ok(rig->fixture, bb_submodule_move_find(&job, repo, &rig->config.upstream, new.commit,
                                                   &move, rig->err));
    assert_null(move.path);

    rig->config.upstream.ignore = BB_TEXTS("same");
    assert_ok(rig->fixture, bb_submodule_move_find(&job, repo, &rig->config.upstream, new.commit,
                                                   &move, rig->err));
    assert_string_equal(move.path, "deep/lib");
    assert_string_equal(move.to, bb_mirror_tip(move.mirror));
    bb_mirror_free(move.mirror);

    struct bb_request request = rig_build(rig, "new");
    assert_ok(rig->fixture, bb_repo_set_gitlink(rig->arena, repo, new.commit, move.path, move.from,
                                                &request.upstream.commit, rig->err));
    bb_repo_free(repo);
    rig->config.build.run = "cat same deep/lib/value";
    assert_string_equal(rig_output(rig, request), "news\n1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_case(a_build_uses_mirrors_and_leaves_out_what_is_skipped),
        rig_case(a_mirror_serves_only_addresses_beneath_its_start),
        rig_case(a_commit_that_only_moves_a_submodule_can_be_entered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
