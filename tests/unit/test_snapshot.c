#include "bisectbot/git/snapshot.h"
#include "git_support.h"

#include <fcntl.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
/* libgit2 1.5 leaks a PCRE2 match when it opens a repository of format 1, such as a partial clone.
 */
const char *__lsan_default_suppressions(void)
{
    return "leak:libpcre2-8.so\n";
}
#endif

static struct bb_snapshot_options options_for(struct fixture *fixture, const char *dir)
{
    return (struct bb_snapshot_options){.loop = fixture->loop,
                                        .state_dir = fixture_path(fixture, "state"),
                                        .dir = fixture_path(fixture, dir)};
}

static struct bb_snapshot take(struct fixture *fixture, struct bb_snapshot_options options)
{
    struct bb_snapshot snapshot = {0};
    assert_ok(fixture, bb_snapshot_take(&fixture->arena, &options, &snapshot, &fixture->err));
    return snapshot;
}

/* Runs a script in a clone that holds only what the commit reaches, as a worker's does. */
static const char *in_clone(struct fixture *fixture, const struct bb_snapshot *snapshot,
                            const char *commit, const char *script)
{
    fixture_shell(fixture, "rm -rf clone");
    return git_shell(fixture, "clone",
                     bb_text_format(&fixture->arena,
                                    "git fetch -q '%s' %s; git checkout -q FETCH_HEAD; %s",
                                    bb_repo_path(snapshot->repo), commit, script));
}

static void check_files(struct fixture *fixture, struct bb_snapshot snapshot, const char *files)
{
    assert_string_equal(in_clone(fixture, &snapshot, snapshot.commit, "git ls-files | xargs"),
                        files);
    bb_repo_free(snapshot.repo);
}

static void records_changes_and_leaves_the_checkout_alone(void **state)
{
    static const char FINGERPRINT[] = "find . -type f -printf '%p %T@ %s\\n' | sort | sha256sum";
    struct fixture *fixture = *state;
    git_shell(
        fixture, "down",
        "put .gitignore '*.o'; put a 1; put gone 1; put kept.o 1; git add -f kept.o; save one\n"
        "put a 2; rm gone; put new.sh 1; chmod +x new.sh; put b.o 1; ln -s .. link\n"
        "put ci.log 1; put .state/x 1; put .gitattributes '* filter=spy'; put out.txt ''\n"
        "git config filter.spy.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'");
    const char *before = git_shell(fixture, "down", FINGERPRINT);
    struct bb_snapshot_options options = options_for(fixture, "down");
    options.exclude = BB_TEXTS(fixture_path(fixture, "down/ci.log"), ".state", "absent", "/");

    int saved = dup(STDOUT_FILENO), out = open(fixture_path(fixture, "down/out.txt"), O_WRONLY);
    dup2(out, STDOUT_FILENO);
    struct bb_snapshot snapshot = take(fixture, options), again = take(fixture, options);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(out);

    assert_string_equal(git_shell(fixture, "down", FINGERPRINT), before);
    assert_string_equal(again.commit, snapshot.commit);
    assert_string_equal(
        in_clone(fixture, &snapshot, snapshot.commit,
                 "test -x new.sh -a $(readlink link) = ..; echo $(cat a; git rev-parse HEAD^)"),
        bb_text_format(&fixture->arena, "2 %s", git_id(fixture, "down", "one")));
    check_files(fixture, snapshot, ".gitattributes .gitignore a kept.o link new.sh");

    git_shell(fixture, "down", "touch -r a ../time; put a 3; touch -r ../time a");
    snapshot = take(fixture, options);
    assert_string_equal(in_clone(fixture, &snapshot, snapshot.commit, "cat a"), "3");
    bb_repo_free(snapshot.repo);
    bb_repo_free(again.repo);
}

static void records_every_kind_of_folder(void **state)
{
    struct fixture *fixture = *state;
    git_shell(
        fixture, "down",
        "put .gitignore scratch; put top 1; put 'sub dir/a' 1; save one; put 'sub dir/b' 1\n"
        "put scratch/c 1; git worktree add -q ../linked; git init -q ../unborn; put ../unborn/d 1\n"
        "put ../plain/e.py 1; put ../plain/__pycache__/e.pyc 1; mkfifo ../plain/pipe\n"
        "mkdir ../empty");
    check_files(fixture, take(fixture, options_for(fixture, "down/sub dir")), "a b");
    check_files(fixture, take(fixture, options_for(fixture, "down/scratch")), "c");
    check_files(fixture, take(fixture, options_for(fixture, "linked")), ".gitignore sub dir/a top");
    check_files(fixture, take(fixture, options_for(fixture, "unborn")), "d");
    check_files(fixture, take(fixture, options_for(fixture, "empty")), "");
    struct bb_snapshot_options options = options_for(fixture, "plain");
    options.state_dir = fixture_path(fixture, "plain/state");
    check_files(fixture, take(fixture, options), "e.py");
}

static void holds_the_files_of_submodules_at_each_commit(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "lib", "put f old; save old; put f new; save new");
    git_shell(fixture, "down",
              "mkdir app; cd app; for name in lib upstream; do\n"
              "git -c protocol.file.allow=always submodule -q add \"$PWD/../../lib\" $name; done\n"
              "git -C lib checkout -q old; save one; git -C lib checkout -q new; save two");
    struct bb_snapshot_options options = options_for(fixture, "down/app");
    options.gitlinks = BB_TEXTS("upstream");
    struct bb_snapshot snapshot = take(fixture, options);
    const char *one = NULL, *shaped = NULL;
    assert_string_equal(snapshot.prefix, "app/");
    assert_ok(fixture,
              bb_snapshot_import(&fixture->arena, &options, &snapshot, "one", &one, &fixture->err));
    assert_ok(fixture,
              bb_snapshot_at(&fixture->arena, &options, &snapshot, one, &shaped, &fixture->err));
    assert_string_equal(in_clone(fixture, &snapshot, shaped, "cat lib/f"), "old");
    assert_string_equal(in_clone(fixture, &snapshot, snapshot.commit, "cat lib/f"), "new");
    check_files(fixture, snapshot, "lib/f upstream");
}

static void a_shallow_clone_serves_as_far_as_it_goes(void **state)
{
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_error *err = &fixture->err;
    git_shell(fixture, "full",
              "for n in 1 2 3 4 5; do put a $n; save v$n; done\n"
              "git clone -q --depth 2 file://$PWD ../down");
    struct bb_snapshot_options options = options_for(fixture, "down");
    struct bb_snapshot snapshot = take(fixture, options);
    const char *commit = NULL, *shaped = NULL;
    assert_false(snapshot.has_history);
    assert_ok(fixture, bb_snapshot_import(arena, &options, &snapshot, "HEAD^", &commit, err));
    assert_ok(fixture, bb_snapshot_need_range(&snapshot, commit, err));
    assert_ok(fixture, bb_snapshot_at(arena, &options, &snapshot, commit, &shaped, err));
    assert_string_equal(in_clone(fixture, &snapshot, shaped, "cat a"), "4");

    assert_int_equal(bb_snapshot_import(arena, &options, &snapshot, "v1", &commit, err), -1);
    assert_contains(err->hint, "--unshallow");
    git_shell(fixture, "down", "git fetch -q --depth 1 origin tag v1");
    assert_ok(fixture, bb_snapshot_import(arena, &options, &snapshot, "v1", &commit, err));
    assert_int_equal(bb_snapshot_need_range(&snapshot, commit, err), -1);
    assert_contains(err->hint, "fetch-depth");
    check_files(fixture, snapshot, "a");
}

static void a_clone_without_old_files_still_gives_a_snapshot(void **state)
{
    struct fixture *fixture = *state;
    git_shell(fixture, "full",
              "put a 1; save one; put a 2; save two; git config uploadpack.allowFilter true\n"
              "git clone -q --filter=blob:none file://$PWD ../down");
    check_files(fixture, take(fixture, options_for(fixture, "down")), "a");
}

static void repairs_its_repository(void **state)
{
    static const char *const HARM[] = {
        "echo junk > bisectbot-index; touch bisectbot-index.lock",
        "find objects/?? -type f -exec truncate -s 0 {} +",
        "find objects/?? -type f -exec truncate -s 9 {} +",
        "rm objects/pack/*",
    };
    struct fixture *fixture = *state;
    git_shell(fixture, "down", "put a 1; save one; put b 1; put c/d 2");
    bb_repo_free(take(fixture, options_for(fixture, "down")).repo);
    for (size_t i = 0; i < BB_COUNT(HARM); i++) {
        fixture_shell(fixture, bb_text_format(&fixture->arena,
                                              "cd state/mirrors/*; chmod -R u+w .; %s", HARM[i]));
        check_files(fixture, take(fixture, options_for(fixture, "down")), "a b c/d");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(records_changes_and_leaves_the_checkout_alone),
        fixture_test(records_every_kind_of_folder),
        fixture_test(holds_the_files_of_submodules_at_each_commit),
        fixture_test(a_shallow_clone_serves_as_far_as_it_goes),
        fixture_test(a_clone_without_old_files_still_gives_a_snapshot),
        fixture_test(repairs_its_repository),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
