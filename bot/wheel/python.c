#include "bisectbot/wheel/python.h"

#include "bisectbot/base/json.h"
#include <jansson.h>

#include "bisectbot/base/digest.h"
#include "bisectbot/base/embedded.h"
#include "bisectbot/os/file.h"
#include "bisectbot/os/process.h"

#include <string.h>

enum {
    TIMEOUT_MS = 120000
};

/* A wrapper script or a sitecustomize module may print before the program does. */
static const char *last_line(struct bb_arena *arena, const char *text)
{
    const char *trimmed = bb_text_trim(arena, text), *newline = strrchr(trimmed, '\n');
    return newline ? newline + 1 : trimmed;
}

bool bb_python_read(struct bb_arena *arena, const char *text, struct bb_python *python)
{
    json_t *root = json_loads(text, 0, NULL);
    struct bb_texts build = bb_field_texts(arena, root, "build");
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &build);
    *python = (struct bb_python){
        .executable = bb_field_text(arena, root, "executable"),
        .version = bb_field_text(arena, root, "version"),
        .identity = bb_digest_finish(digest, arena),
        .tags = bb_field_texts(arena, root, "tags"),
        .markers = bb_field_texts(arena, root, "markers"),
    };
    json_decref(root);
    return python->executable && python->version && python->tags.len;
}

/* In the downstream, where a shim finds its .python-version; isolated, so that no module there is
 * imported. */
static int run_script(struct bb_arena *arena, struct bb_loop *loop, const char *program,
                      const char *script, const char *question, const char *input, const char *dir,
                      struct bb_capture *capture, struct bb_error *err)
{
    struct bb_command command = {
        .argv = BB_TEXTS(program, "-I", "-c", bb_embedded(script), question),
        .dir = dir,
        .timeout_ms = TIMEOUT_MS,
    };
    return bb_process_run(arena, loop, &command, input, capture, err);
}

int bb_python_inspect(struct bb_arena *arena, struct bb_loop *loop, const char *program,
                      const char *dir, struct bb_python *python, struct bb_error *err)
{
    const char *name = program ? program : "python3";
    const char *path = strchr(name, '/') && dir ? bb_path_join(arena, dir, name) : name;
    struct bb_capture capture;
    if (run_script(arena, loop, path, "bot/wheel/describe_python.py", "", NULL, dir, &capture,
                   err) < 0) {
        if (err->kind == BB_ERROR_CANCELLED)
            return -1;
        bb_error_wrap(err, "cannot run the interpreter '%s'", name);
    } else if (capture.status.code == 0 &&
               bb_python_read(arena, last_line(arena, capture.out), python)) {
        return 0;
    } else {
        const char *reason = last_line(arena, capture.err);
        bb_fail(err, "'%s' is not a working Python 3", name);
        bb_error_cause(err, "%s", reason[0] ? reason : "it did not describe itself");
    }
    err->kind = BB_ERROR_USAGE;
    return bb_error_hint(err, "set test.python to the name or path of Python 3.6 or later");
}

/* Wheels are chosen and fetched on this machine, where an image's interpreter does not run. */
static const char *pip_holder(const struct bb_python *python)
{
    return python->in_image ? "python3" : python->executable;
}

struct bb_pip bb_python_ask_pip(struct bb_arena *arena, struct bb_loop *loop,
                                const struct bb_python *python, const char *dir)
{
    struct bb_capture capture;
    struct bb_error ignored;
    if (run_script(arena, loop, pip_holder(python), "bot/wheel/ask_pip.py", "settings", NULL, dir,
                   &capture, &ignored) < 0)
        return (struct bb_pip){0};
    json_t *root = json_loads(last_line(arena, capture.out), 0, NULL);
    struct bb_pip pip = {
        .indexes = bb_field_texts(arena, root, "indexes"),
        .find_links = bb_field_texts(arena, root, "find_links"),
        .certificates = bb_field_text(arena, root, "certificates"),
    };
    json_decref(root);
    return pip;
}

int bb_markers_evaluate(struct bb_arena *arena, struct bb_loop *loop,
                        const struct bb_python *python, const struct bb_texts *texts,
                        struct bb_markers *markers, struct bb_error *err)
{
    struct bb_map seen = {0};
    struct bb_texts asked = {0}, valid = {0};
    BB_EACH (const char *, text, texts) {
        size_t len = *text ? strlen(*text) : 0;
        if (len && !bb_map_find(&markers->holds, *text, len) &&
            !(*bb_map_insert(arena, &seen, *text, len))++) {
            BB_PUSH(arena, &asked, *text);
            BB_PUSH(arena, &valid, bb_text_utf8(arena, *text, len));
        }
    }
    if (!asked.len)
        return 0;
    struct bb_capture capture;
    const char *question =
        bb_field_dump(arena, json_pack("{so so}", "variables", bb_texts_to_json(&python->markers),
                                       "markers", bb_texts_to_json(&valid)));
    if (run_script(arena, loop, pip_holder(python), "bot/wheel/ask_pip.py", "markers", question,
                   NULL, &capture, err) < 0)
        return -1;
    json_t *answers = json_loads(last_line(arena, capture.out), 0, NULL);
    bool answered = json_array_size(answers) == asked.len;
    for (size_t i = 0; answered && i < asked.len; i++)
        *bb_map_insert(arena, &markers->holds, asked.items[i], strlen(asked.items[i])) =
            json_is_true(json_array_get(answers, i));
    json_decref(answers);
    if (answered)
        return 0;
    bb_fail(err, "cannot evaluate the marker '%s' with %s", asked.items[0], pip_holder(python));
    bb_error_cause(err, "%s", last_line(arena, capture.err));
    return bb_error_hint(err, "install pip for that interpreter. On Debian, install python3-venv");
}

bool bb_marker_holds(const struct bb_markers *markers, const char *marker)
{
    if (!marker || !marker[0])
        return true;
    const size_t *holds = bb_map_find(&markers->holds, marker, strlen(marker));
    return holds && *holds;
}
