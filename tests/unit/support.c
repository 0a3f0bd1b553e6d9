#include "support.h"

#include <stdlib.h>
#include <string.h>

int fixture_setup(void **state)
{
    struct fixture *fixture = bb_alloc(1, sizeof(*fixture));
    const char *parent = getenv("TMPDIR");
    char *name = bb_text_format(&fixture->arena, "%s/bisectbot-XXXXXX", parent ? parent : "/tmp");
    fixture->dir = mkdtemp(name);
    fixture->loop = bb_loop_new(&fixture->err);
    *state = fixture;
    return fixture->dir && fixture->loop ? 0 : -1;
}

int fixture_teardown(void **state)
{
    struct fixture *fixture = *state;
    int status = bb_tree_remove(fixture->dir, &fixture->err);
    bb_loop_free(fixture->loop);
    bb_arena_release(&fixture->arena);
    free(fixture);
    return status;
}

void fixture_check(struct fixture *fixture, int status, const char *file, int line)
{
    if (status != 0)
        fail_msg("%s:%d: %s", file, line, bb_error_line(&fixture->arena, &fixture->err));
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        fail_msg("%s:%d: \"%s\" is not in \"%s\"", file, line, part, text ? text : "(null)");
}

const char *fixture_path(struct fixture *fixture, const char *name)
{
    return bb_path_join(&fixture->arena, fixture->dir, name);
}

const char *fixture_write(struct fixture *fixture, const char *name, const char *text)
{
    const char *path = fixture_path(fixture, name);
    assert_ok(fixture, bb_file_write(path, text, strlen(text), &fixture->err));
    return path;
}

const char *fixture_shell(struct fixture *fixture, const char *script)
{
    struct bb_command command = {
        .argv = BB_TEXTS("bash", "-eo", "pipefail", "-c", script),
        .env = BB_TEXTS("GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=Tests",
                        "GIT_AUTHOR_EMAIL=tests@example.org", "GIT_COMMITTER_NAME=Tests",
                        "GIT_COMMITTER_EMAIL=tests@example.org"),
        .dir = fixture->dir,
    };
    struct bb_capture capture = {0};
    assert_ok(fixture, bb_process_run(&fixture->arena, fixture->loop, &command, NULL, &capture,
                                      &fixture->err));
    if (capture.status.code != 0)
        fail_msg("exit %d from %s\n%s", capture.status.code, script, capture.err);
    return bb_text_trim(&fixture->arena, capture.out);
}
