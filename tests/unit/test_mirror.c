#include "bisectbot/git/mirror.h"
#include "git_support.h"

#include <unistd.h>

static const char UPSTREAM[] =
    "put a 1; save v1; put a 2; git commit -qam two; put a 3; git commit -qam three\n"
    "cut() { git commit-tree $3 -m \"$1 nightly release ($(git rev-parse $2))\" $2^{tree}; }\n"
    "first=$(cut 2024-03-08 main~1); second=$(cut 2024-03-09 main~1 \"-p $first\")\n"
    "git branch nightly $(cut 2024-03-10 main \"-p $second\")\n"
    "git branch topic $(git commit-tree -p main -m topic main^{tree})\n"
    "git update-ref refs/pull/7/head $(git commit-tree -p main -m fork main^{tree})\n"
    "git update-ref refs/pull/8/head $(git commit-tree -p main -m other main^{tree})";

static struct bb_mirror *try_open(struct fixture *fixture, const char *url, const char *branch)
{
    struct bb_mirror_options options = {.loop = fixture->loop,
                                        .state_dir = fixture_path(fixture, "state"),
                                        .url = url,
                                        .branch = branch,
                                        .retry_ms = 1};
    return bb_mirror_open(&options, &fixture->err);
}

/* With "file://" the git program fetches as it does over a network. */
static struct bb_mirror *open_mirror(struct fixture *fixture, const char *scheme)
{
    const char *url = bb_text_format(&fixture->arena, "%s%s/up", scheme, fixture->dir);
    struct bb_mirror *mirror = try_open(fixture, url, NULL);
    assert_ok(fixture, mirror ? 0 : -1);
    assert_string_equal(bb_mirror_tip(mirror), git_id(fixture, "up", "main"));
    return mirror;
}

static const char *resolve(struct fixture *fixture, struct bb_mirror *mirror, const char *ref)
{
    const char *id = NULL;
    assert_ok(fixture, bb_mirror_resolve(&fixture->arena, mirror, ref, &id, &fixture->err));
    return id;
}

static bool is_trusted(struct fixture *fixture, struct bb_mirror *mirror, const char *ref)
{
    bool trusted = false;
    const char *id = resolve(fixture, mirror, git_id(fixture, "up", ref));
    assert_ok(fixture, bb_mirror_is_trusted(mirror, id, &trusted, &fixture->err));
    return trusted;
}

static void check_whole(struct fixture *fixture)
{
    fixture_shell(fixture, "for m in state/mirrors/*; do git -C $m fsck --no-dangling; done");
}

static const char *const SCHEMES[] = {"", "file://"};

static void fetches_what_is_asked_for(void **state)
{
    static const char *const REFS[] = {"v1", "HEAD~1", "topic", "nightly^", "pull/7/head"};
    static const char *const ABSENT[] = {"nope", "pull/9/head", "abcdef012", "--upload-pack=x",
                                         "0123456789012345678901234567890123456789"};
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    for (size_t scheme = 0; scheme < BB_COUNT(SCHEMES); scheme++) {
        struct bb_mirror *mirror = open_mirror(fixture, SCHEMES[scheme]);
        assert_string_equal(bb_mirror_branch(mirror), "main");
        assert_true(is_trusted(fixture, mirror, "topic"));
        assert_false(is_trusted(fixture, mirror, "pull/8/head"));
        for (size_t i = 0; i < BB_COUNT(REFS); i++)
            assert_string_equal(resolve(fixture, mirror, REFS[i]), git_id(fixture, "up", REFS[i]));
        for (size_t i = 0; i < BB_COUNT(ABSENT); i++)
            assert_null(resolve(fixture, mirror, ABSENT[i]));
        bb_mirror_free(mirror);
    }
    check_whole(fixture);
}

static void a_ref_that_a_bot_made_from_a_pull_request_gives_no_trust(void **state)
{
    static const struct {
        const char *ref;
        bool trusted;
    } REFS[] = {{"tags/ciflow/trunk/123", false}, {"tags/ciflow/cuda12.6/123", false},
                {"tags/try/123", false},          {"heads/gh-readonly-queue/main/pr-9-abc", false},
                {"heads/pull-request/9", false},  {"tags/v2.1.0-rc1", true},
                {"tags/20250301", true},          {"tags/python/v1.2", true},
                {"heads/release/2.1", true}};
    struct fixture *fixture = *state;
    git_shell(fixture, "up", "save v1; git tag trunk/$(git rev-parse HEAD)");
    for (size_t i = 0; i < BB_COUNT(REFS); i++)
        git_shell(
            fixture, "up",
            bb_text_format(&fixture->arena,
                           "git update-ref refs/%s $(git commit-tree -p main -m %zu main^{tree})",
                           REFS[i].ref, i));
    struct bb_mirror *mirror = open_mirror(fixture, "file://");
    assert_true(is_trusted(fixture, mirror, "main"));
    for (size_t i = 0; i < BB_COUNT(REFS); i++)
        assert_int_equal(is_trusted(fixture, mirror, REFS[i].ref), REFS[i].trusted);
    bb_mirror_free(mirror);
}

static void translates_nightlies(void **state)
{
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_error *err = &fixture->err;
    git_shell(fixture, "up", UPSTREAM);
    struct bb_mirror *mirror = open_mirror(fixture, "file://");
    const char *second = git_id(fixture, "up", "nightly^"), *two = git_id(fixture, "up", "main^");
    const char *found = NULL;
    assert_ok(fixture, bb_mirror_nightly_source(arena, mirror, second, &found, err));
    assert_string_equal(found, two);
    assert_ok(fixture, bb_mirror_nightly_source(arena, mirror, two, &found, err));
    assert_string_equal(found, two);
    assert_ok(fixture, bb_mirror_nightly_on(arena, mirror, "20240309", &found, err));
    assert_string_equal(found, second);
    assert_ok(fixture, bb_mirror_nightly_on(arena, mirror, "2024-03-11", &found, err));
    assert_null(found);
    const char *first = git_id(fixture, "up", "nightly~2");
    assert_ok(fixture, bb_mirror_nightly_source(arena, mirror, first, &found, err));
    assert_string_equal(found, two);
    bb_mirror_free(mirror);
}

static void follows_a_force_push_and_keeps_the_old_commits(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    const char *old = git_id(fixture, "up", "main");
    for (size_t scheme = 0; scheme < BB_COUNT(SCHEMES); scheme++) {
        struct bb_mirror *mirror = open_mirror(fixture, SCHEMES[scheme]);
        assert_non_null(resolve(fixture, mirror, "topic"));
        bb_mirror_free(mirror);
    }
    git_shell(fixture, "up",
              "git reset -q --hard v1; git tag -d v1; put a 4; save v1/new; git branch -D topic\n"
              "git branch -D nightly; git update-ref -d refs/pull/7/head\n"
              "git update-ref -d refs/pull/8/head; git reflog expire --expire=now --all\n"
              "git gc -q --prune=now");
    for (size_t scheme = 0; scheme < BB_COUNT(SCHEMES); scheme++) {
        struct bb_mirror *mirror = open_mirror(fixture, SCHEMES[scheme]);
        assert_null(resolve(fixture, mirror, "v1"));
        assert_null(resolve(fixture, mirror, "topic"));
        assert_non_null(resolve(fixture, mirror, "v1/new"));
        assert_non_null(resolve(fixture, mirror, old));
        bb_mirror_free(mirror);
    }
}

static void recovers_from_crashes_and_damage(void **state)
{
    static const char *const HARM[] = {
        "touch refs/heads/main.lock packed-refs.lock objects/pack/tmp_pack_1",
        "for p in objects/pack/*.pack; do truncate -s 40 $p; done",
        "for p in objects/pack/*.pack; do printf XXXX | dd of=$p bs=1 seek=60 conv=notrunc; done",
        "rm objects/pack/*.idx",
        "rm -r objects bisectbot-packs",
        "echo junk | tee HEAD config packed-refs",
        ": > refs/heads/main",
        "echo 0123456789012345678901234567890123456789 > refs/tags/v1",
    };
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    bb_mirror_free(open_mirror(fixture, "file://"));
    for (size_t i = 0; i < BB_COUNT(HARM); i++) {
        git_shell(fixture, "up", "echo more >> a; git commit -qam more");
        fixture_shell(fixture, bb_text_format(&fixture->arena,
                                              "cd state/mirrors/*; chmod -R u+w .; %s", HARM[i]));
        bb_mirror_free(open_mirror(fixture, "file://"));
        check_whole(fixture);
    }
}

static void check_refusal(struct fixture *fixture, const char *url, const char *branch,
                          const char *words)
{
    assert_null(try_open(fixture, url, branch));
    assert_contains(bb_error_line(&fixture->arena, &fixture->err), words);
}

static void says_what_is_wrong_with_the_upstream(void **state)
{
    struct fixture *fixture = *state;
    const char *up = fixture_path(fixture, "up");
    check_refusal(fixture, up, NULL, "does not appear to be a git repository");
    check_refusal(fixture, fixture->dir, NULL, "is not a git repository");
    check_refusal(fixture, "--upload-pack=x", NULL, "not the address");
    git_shell(fixture, "up", "true");
    check_refusal(fixture, up, NULL, "is empty");
    git_shell(fixture, "up", "save one; save two; git clone -q --depth 1 file://$PWD ../shallow");
    check_refusal(fixture, up, "trunk", "has no branch 'trunk'");
    check_refusal(fixture, fixture_path(fixture, "shallow"), NULL, "shallow clone");
}

/* The stand-in for ssh drops every other connection, and otherwise runs the command here. */
static void retries_a_dropped_connection(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    const char *ssh =
        fixture_write(fixture, "ssh",
                      "if mkdir \"$0.dropped\" 2>/dev/null; then\n"
                      "  echo 'Connection reset by peer' >&2; exit 255\n"
                      "fi\nrmdir \"$0.dropped\"; echo >> \"$0.served\"; sh -c \"$2\"");
    struct bb_mirror_options options = {
        .loop = fixture->loop,
        .state_dir = fixture_path(fixture, "state"),
        .url = bb_text_format(&fixture->arena, "localhost:%s/up", fixture->dir),
        .branch = "topic",
        .env = BB_TEXTS(bb_text_format(&fixture->arena, "GIT_SSH_COMMAND=sh %s", ssh),
                        "GIT_SSH_VARIANT=simple"),
        .retry_ms = 1,
    };
    struct bb_mirror *mirror = bb_mirror_open(&options, &fixture->err);
    assert_ok(fixture, mirror ? 0 : -1);
    assert_string_equal(bb_mirror_tip(mirror), git_id(fixture, "up", "topic"));
    assert_string_equal(fixture_shell(fixture, "wc -l < ssh.served"), "2");
    bb_mirror_free(mirror);
}

static int add_token(struct bb_arena *arena, struct bb_loop *loop, const char *repo,
                     struct bb_texts *env, struct bb_error *err)
{
    (void)loop, (void)repo, (void)err;
    BB_PUSH(arena, env, "TOKEN=dummy");
    return 0;
}

/* The stand-in for ssh gives GitHub's refusal to whoever has no token. */
static void a_throttled_fetch_is_repeated_and_uses_the_token(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    const char *ssh =
        fixture_write(fixture, "ssh",
                      "[ \"$TOKEN\" = dummy ] && exec sh -c \"$2\"\necho >> \"$0.refused\"\n"
                      "say='ERR GitHub is temporarily limiting some unauthenticated downloads'\n"
                      "printf '%04x%s' $((${#say} + 4)) \"$say\"");
    struct bb_mirror_options options = {
        .loop = fixture->loop,
        .state_dir = fixture_path(fixture, "state"),
        .url = bb_text_format(&fixture->arena, "localhost:%s/up", fixture->dir),
        .env = BB_TEXTS(bb_text_format(&fixture->arena, "GIT_SSH_COMMAND=sh %s", ssh),
                        "GIT_SSH_VARIANT=simple"),
        .retry_ms = 1,
    };
    assert_null(bb_mirror_open(&options, &fixture->err));
    assert_contains(fixture->err.hint, "GH_TOKEN");
    assert_string_equal(fixture_shell(fixture, "wc -l < ssh.refused"), "5");
    options.login.add = add_token;
    struct bb_mirror *mirror = bb_mirror_open(&options, &fixture->err);
    assert_ok(fixture, mirror ? 0 : -1);
    assert_null(resolve(fixture, mirror, "0123456789012345678901234567890123456789"));
    bb_mirror_free(mirror);
}

static void release_lock(void *context)
{
    close(*(int *)context);
    *(int *)context = -1;
}

static void waits_for_another_job(void **state)
{
    struct fixture *fixture = *state;
    int fd = -1;
    git_shell(fixture, "up", UPSTREAM);
    bb_mirror_free(open_mirror(fixture, ""));
    const char *lock = fixture_shell(fixture, "echo $PWD/state/locks/*");
    assert_ok(fixture, bb_file_try_lock(lock, false, &fd, &fixture->err));
    struct bb_mirror_options options = {.loop = fixture->loop,
                                        .state_dir = fixture_path(fixture, "state"),
                                        .url = fixture_path(fixture, "up")};
    bb_loop_after(fixture->loop, 150, release_lock, &fd);
    struct bb_mirror *mirror = bb_mirror_open(&options, &fixture->err);
    assert_non_null(mirror);
    assert_int_equal(fd, -1);
    bb_mirror_free(mirror);
}

static void joins_the_packs_of_many_fetches(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "up", UPSTREAM);
    bb_mirror_free(open_mirror(fixture, ""));
    const char *unreachable = fixture_shell(
        fixture, "cd state/mirrors/*; for n in $(seq 51); do echo $n | git hash-object -w --stdin |"
                 "git pack-objects -q objects/pack/pack; done >/dev/null; git prune-packed\n"
                 "echo 51 | git hash-object --stdin");
    bb_mirror_free(open_mirror(fixture, ""));
    fixture_shell(fixture, bb_text_format(&fixture->arena,
                                          "cd state/mirrors/*; git cat-file -e %s\n"
                                          "[ $(ls objects/pack/*.pack | wc -l) -lt 5 ]",
                                          unreachable));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(fetches_what_is_asked_for),
        fixture_test(a_ref_that_a_bot_made_from_a_pull_request_gives_no_trust),
        fixture_test(translates_nightlies),
        fixture_test(follows_a_force_push_and_keeps_the_old_commits),
        fixture_test(recovers_from_crashes_and_damage),
        fixture_test(says_what_is_wrong_with_the_upstream),
        fixture_test(retries_a_dropped_connection),
        fixture_test(a_throttled_fetch_is_repeated_and_uses_the_token),
        fixture_test(waits_for_another_job),
        fixture_test(joins_the_packs_of_many_fetches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
