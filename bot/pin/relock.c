#include "bisectbot/pin/relock.h"

#include "lock_formats.h"
#include "state.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/embedded.h"
#include "bisectbot/base/json.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/wheel/version.h"

#include <jansson.h>
#include <string.h>

static const char *quoted(struct bb_arena *arena, struct bb_texts words)
{
    struct bb_texts safe = {0};
    BB_EACH (const char *, word, &words)
        if (**word)
            BB_PUSH(arena, &safe,
                    bb_text_format(arena, "'%s'", bb_text_replace(arena, *word, "'", "'\\''")));
    return bb_texts_join(arena, &safe, " ");
}

/* How a file is written again. */
struct tool {
    const char *dir;     /* where it runs: "", or a path that ends in a slash */
    const char *command; /* NULL if the tool is not known */
    const char *also;    /* another file that it writes, or NULL */
};

/* The nearest folder, from the one that holds `path` upwards, that has `file`; or else the top. */
static const char *folder_with(struct bb_arena *arena, const struct bb_context *context,
                               const char *path, const char *file)
{
    for (size_t len = strlen(path); len > 0; len--) {
        const char *dir = bb_text_slice(arena, path, len);
        if (path[len - 1] == '/' &&
            bb_file_exists(bb_text_format(arena, "%s/%s%s", context->dir, dir, file)))
            return dir;
    }
    return "";
}

/* uv and pip-compile put their command in the header. Its paths show which folder it ran in. */
static struct tool tool_in_header(struct bb_arena *arena, const struct bb_context *context,
                                  const char *path, const char *text)
{
    static const char output_option[] = " (?:-o|--output-file)[ =]*(?:\\./)?(\\S+)";
    const char *line = bb_regex_capture(
        arena, "\\A(?:#.*\\n)*?#\\s+((?:uv pip compile|uv export|pip-compile)\\b.*)", text);
    if (!line)
        return (struct tool){0};
    bool exports = bb_text_starts(line, "uv export");
    const char *output = bb_regex_capture(arena, output_option, line);
    struct tool tool = {0};
    struct bb_texts words = bb_text_split(arena, line, ' ');
    if (output &&
        (!strcmp(path, output) || bb_text_ends(path, bb_text_format(arena, "/%s", output)))) {
        tool.dir = bb_text_slice(arena, path, strlen(path) - strlen(output));
    } else {
        /* The output was redirected, or the file has been moved since. */
        struct bb_regex *regex = bb_regex_must(output_option);
        line = bb_regex_replace(arena, regex, line, "");
        bb_regex_free(regex);
        const char *input =
            bb_regex_capture(arena, " ([^\\s-]\\S*\\.(?:in|txt|toml|py|cfg))", line);
        tool.dir = folder_with(arena, context, path, exports || !input ? "uv.lock" : input);
        words = bb_text_split(arena, line, ' ');
        bb_texts_append(arena, &words, BB_TEXTS("--output-file", path + strlen(tool.dir)));
    }
    if (exports) {
        tool.command = bb_text_format(arena, "upgrade uv lock; %s --quiet", quoted(arena, words));
        tool.also =
            bb_text_format(arena, "%suv.lock", folder_with(arena, context, tool.dir, "uv.lock"));
    } else {
        tool.command = bb_text_format(arena, "upgrade %s", quoted(arena, words));
    }
    return tool;
}

static struct tool tool_of(struct bb_arena *arena, const struct bb_context *context,
                           const char *path, const char *text)
{
    const char *name = bb_path_name(path);
    const char *dir = bb_text_slice(arena, path, (size_t)(name - path));
    const char *script = bb_regex_capture(arena, "^(.+\\.py)\\.lock$", name);
    if (script)
        return (struct tool){.dir = dir,
                             .command = bb_text_format(arena, "upgrade uv lock --script %s",
                                                       quoted(arena, BB_TEXTS(script)))};
    if (!strcmp(name, "uv.lock"))
        return (struct tool){.dir = dir, .command = "upgrade uv lock"};
    if (!strcmp(name, "poetry.lock"))
        return (struct tool){.dir = dir, .command = "upgrade_poetry"};
    return tool_in_header(arena, context, path, text);
}

bool bb_relock_knows(struct bb_arena *arena, const struct bb_context *context, const char *path)
{
    struct bb_bytes bytes;
    struct bb_error ignored;
    return bb_file_read(arena, bb_path_join(arena, context->dir, path), BB_PIN_FILE_MAX, &bytes,
                        &ignored) == 0 &&
           tool_of(arena, context, path, bb_decode_text(arena, bytes.data, bytes.len)).command;
}

/* Every platform's packages, since one lock file may serve them all. */
static int add_free(struct bb_arena *arena, const struct bb_relock *relock, const char *path,
                    const char *text, struct bb_texts *names, struct bb_error *err)
{
    struct bb_lock_file file;
    if (bb_lock_parse(arena, bb_lock_format(path), text, &file, err) < 0)
        return bb_error_wrap(err, "cannot read %s", path);
    BB_EACH (const struct bb_lock_pin, pin, &file.pins) {
        bool is_free = relock->moves_all && pin->locked.source == BB_LOCKED_INDEX;
        BB_EACH (const struct bb_limit, limit, &relock->limits)
            is_free &= strcmp(limit->package, pin->locked.package) != 0;
        if (is_free)
            bb_texts_add(arena, names, pin->locked.package);
    }
    return 0;
}

/* "a==1.0+cpu" becomes "a>=1.0". */
static struct bb_tree_edit loosened(struct bb_arena *arena, const char *path, const char *text)
{
    static const char *const changes[][2] = {
        {"(?m)^[ \\t]*[\\w.-]+[ \\t]*(?:\\[.*?\\])?[ \\t]*\\K===?(?=[ \\t]*[\\w.!]++(?!\\*))",
         ">="},
        {"(?m)^[^#;\\n]*>=[ \\t]*[\\w.!]+\\K\\+[\\w.]+", ""}};
    for (size_t i = 0; i < BB_COUNT(changes); i++) {
        struct bb_regex *regex = bb_regex_must(changes[i][0]);
        text = bb_regex_replace(arena, regex, text, changes[i][1]);
        bb_regex_free(regex);
    }
    return (struct bb_tree_edit){path, text, strlen(text)};
}

static int unknown_tool(const char *path, struct bb_error *err)
{
    bb_fail_usage(err, "cannot tell which tool wrote %s", path);
    return bb_error_hint(err, "write it with uv, Poetry or pip-compile, and keep the header in "
                              "which the tool records its command");
}

int bb_relock_plan(struct bb_arena *arena, struct bb_relock *relock, struct bb_error *err)
{
    const struct bb_context *context = relock->context;
    struct bb_lock lock;
    struct bb_texts calls = {0}, names = {0}, limits = {0}, by_hand = {0};
    relock->inputs = relock->by_hand = (struct bb_tree_edits){0};
    relock->outputs = (struct bb_texts){0};
    BB_EACH (const struct bb_tree_edit, edit, &context->edits)
        BB_PUSH(arena, &relock->inputs, *edit);
    if (bb_lock_read(arena, context, relock->python, NULL, &lock, err) < 0)
        return -1;
    BB_EACH (const struct bb_tree_edit, file, &lock.files) {
        const char *text = bb_decode_text(arena, file->data, file->len);
        struct tool tool = tool_of(arena, context, file->path, text);
        if (add_free(arena, relock, file->path, text, &names, err) < 0)
            return -1;
        if (tool.command) {
            bb_texts_merge(arena, &relock->outputs,
                           BB_TEXTS(file->path, tool.also ? tool.also : file->path));
            bb_texts_add(arena, &calls,
                         bb_text_format(arena, "(cd ./%s; %s)", quoted(arena, BB_TEXTS(tool.dir)),
                                        tool.command));
        } else if (relock->moves_all) {
            if (bb_lock_format(file->path) != BB_LOCK_REQUIREMENTS ||
                bb_regex_capture(arena, "(?i)--hash|\\A(?:#.*\\n)*?#.*auto-?generated", text))
                return unknown_tool(file->path, err);
            BB_PUSH(arena, &relock->by_hand, *file);
        }
    }
    /* Beside a generated file, those that people write are its inputs, and stay as they are. */
    if (calls.len)
        relock->by_hand.len = 0;
    BB_EACH (const struct bb_tree_edit, file, &relock->by_hand) {
        const char *text = bb_decode_text(arena, file->data, file->len);
        bb_tree_edits_set(arena, &relock->inputs, loosened(arena, file->path, text));
        BB_PUSH(arena, &by_hand, file->path);
    }
    if (!calls.len && !(by_hand.len && names.len + relock->limits.len)) {
        bb_fail_usage(err, "there is no pin to roll");
        return bb_error_hint(err, "set pin.file to a lock file, or to a file with exact versions");
    }
    const char *last = by_hand.len
                           ? bb_text_format(arena, "resolve %s", quoted(arena, by_hand))
                           : bb_text_format(arena, "keep %s", quoted(arena, relock->outputs));
    BB_PUSH(arena, &calls, last);
    BB_EACH (const struct bb_limit, limit, &relock->limits)
        BB_PUSH(arena, &limits, bb_text_format(arena, "%s%s", limit->package, limit->specifier));
    const char *python = context->config->test.python;
    relock->script = bb_text_format(
        arena, "PYTHON=%s\nLIMITS=(%s)\nFREE=(%s)\n%s%s\n",
        quoted(arena, BB_TEXTS(python ? python : "python3")), quoted(arena, limits),
        quoted(arena, names), bb_embedded("bot/pin/relock.sh"), bb_texts_join(arena, &calls, "\n"));
    return 0;
}

/* Writes the versions in pip's report into the files, and changes no other byte of them. */
static int rewrite_by_hand(struct bb_arena *arena, const struct bb_relock *relock,
                           const struct bb_tree_edit *product, struct bb_tree_edits *files,
                           struct bb_error *err)
{
    struct bb_pin_platform platform = {.context = relock->context, .python = *relock->python};
    struct bb_pin_query query = {.platform = &platform};
    struct bb_pin_target target = {0};
    json_t *report = product ? bb_field_load(product->data, product->len) : NULL;
    const json_t *installs = bb_field(report, "install");
    for (size_t i = 0; i < json_array_size(installs); i++) {
        const char *name = bb_field_text(arena, json_array_get(installs, i), "metadata.name");
        const char *version = bb_field_text(arena, json_array_get(installs, i), "metadata.version");
        if (!name || !bb_package_valid(name) || !version)
            continue;
        BB_PUSH(arena, &query.siblings, name);
        BB_PUSH(arena, &target.siblings, (struct bb_sibling_pin){name, version});
    }
    json_decref(report);
    if (!query.siblings.len)
        return bb_fail(err, "pip's report names no package");
    BB_EACH (const struct bb_tree_edit, file, &relock->by_hand) {
        struct bb_bytes old = {(char *)file->data, file->len}, now;
        if (bb_pin_rewrite(arena, &query, file->path, &old, &target, &now, err) < 0)
            return -1;
        bb_tree_edits_set(arena, files, (struct bb_tree_edit){file->path, now.data, now.len});
    }
    return 0;
}

int bb_relock_finish(struct bb_arena *arena, const struct bb_relock *relock,
                     const struct bb_tree_edits *products, struct bb_tree_edits *files,
                     struct bb_error *err)
{
    *files = (struct bb_tree_edits){0};
    if (relock->by_hand.len)
        return rewrite_by_hand(arena, relock, bb_tree_edits_find(products, "report.json"), files,
                               err);
    /* The tool may have built a package, which could have left anything in BISECT_OUT. */
    BB_EACH (const char *, path, &relock->outputs) {
        const struct bb_tree_edit *product = bb_tree_edits_find(products, *path);
        if (!product)
            return bb_fail(err, "the lock file's tool did not write %s", *path);
        bb_tree_edits_set(arena, files, *product);
    }
    return 0;
}
