#include "downstream.h"

#include "tree.h"
#include "variables.h"

#include <string.h>

/* Stamps: the paths that test.prepare left, that the tree holds them, and that the folder
 * `prepared-tree` holds a copy which no trial has touched. */
#define PREPARED_FILES "prepared.files"
#define PREPARED_TREE "prepared.tree"
#define PREPARED_COPY "prepared.copy"

static struct bb_texts prepared_paths(const struct bb_slot *slot)
{
    struct bb_bytes stamp = bb_stamp_read(slot, PREPARED_FILES);
    return bb_tree_list(slot->arena, stamp.data, stamp.len);
}

static void keep_literally(struct bb_arena *arena, struct bb_texts *keep, const char *path)
{
    struct bb_buf pattern = {0};
    bb_buf_putc(&pattern, '/');
    for (const char *at = path; *at; at++) {
        if (strchr("\\*?[ ", *at))
            bb_buf_putc(&pattern, '\\');
        bb_buf_append(&pattern, *at == '\n' ? "?" : at, 1);
    }
    BB_PUSH(arena, keep, bb_buf_finish(&pattern, arena));
}

static int check_out(struct bb_work *work, bool kept, bool prepared, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_checkout checkout = {.source = work->request->test.downstream,
                                   .dir = work->downstream.dir};
    if (kept)
        bb_tree_keep(slot->arena, &checkout.keep, &slot->config->test.keep);
    if (work->request->test.submodule)
        keep_literally(slot->arena, &checkout.keep, work->request->test.submodule);
    struct bb_texts paths = prepared_paths(slot);
    for (size_t i = 0; prepared && i < paths.len; i++)
        keep_literally(slot->arena, &checkout.keep, paths.items[i]);
    return bb_tree_checkout(slot, &checkout, err);
}

static const char *prepared_key(const struct bb_work *work)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_config *config = slot->config;
    return bb_stamp_key(slot, BB_TEXTS(work->request->test.downstream.commit, config->test.prepare,
                                       config->test.python, work->downstream.dir,
                                       bb_variables_configured(slot->arena, &config->steps)));
}

bool bb_downstream_is_prepared(const struct bb_work *work)
{
    return bb_stamp_is(work->slot, PREPARED_TREE, prepared_key(work));
}

int bb_downstream_checkout(struct bb_work *work, bool *pristine, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_config *config = slot->config;
    const char *recipe = bb_stamp_key(
        slot, BB_TEXTS(config->test.prepare, config->test.setup, config->test.python,
                       work->downstream.dir, bb_variables_configured(slot->arena, &config->steps)));
    bool clean = work->request->clean, same_recipe = bb_stamp_is(slot, "downstream.recipe", recipe);
    bool kept = same_recipe && !clean && config->test.keep.len;
    bool prepared = same_recipe && bb_downstream_is_prepared(work) &&
                    (!clean || bb_stamp_is(slot, PREPARED_COPY, prepared_key(work)));
    struct bb_capture capture;
    *pristine = clean || (!kept && !prepared);
    if ((!prepared && bb_stamp_set(slot, PREPARED_TREE, NULL, err) < 0) ||
        check_out(work, kept, prepared, err) < 0)
        return -1;
    if (clean && prepared &&
        bb_tree_script(slot,
                       BB_TEXTS("mirror", bb_slot_path(slot, "prepared-tree"), work->downstream.dir,
                                bb_stamp_path(slot, PREPARED_FILES)),
                       &capture, err) < 0)
        return -1;
    return bb_stamp_set(slot, "downstream.recipe", recipe, err);
}

static void add_change(struct bb_arena *arena, struct bb_texts *words, const char *kind,
                       const char *path, const char *value)
{
    BB_PUSH(arena, words, kind);
    BB_PUSH(arena, words, path);
    BB_PUSH(arena, words, value);
}

int bb_downstream_adapt(struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_request *request = work->request;
    struct bb_arena *arena = slot->arena;
    struct bb_texts words = {0};
    struct bb_capture capture;
    BB_PUSH(arena, &words, "adapt");
    BB_PUSH(arena, &words, work->downstream.dir);
    for (size_t i = 0; i < request->test.edits.len; i++) {
        const struct bb_tree_edit *edit = &request->test.edits.items[i];
        const char *contents = bb_text_format(arena, "%s/inputs/edit-%zu", slot->dir, i);
        if (bb_file_write(contents, edit->data, edit->len, err) < 0)
            return -1;
        add_change(arena, &words, "edit", edit->path, contents);
    }
    /* So that a step's `git submodule update` leaves the candidate in place. */
    if (request->test.submodule && request->upstream.commit)
        add_change(arena, &words, "link", request->test.submodule, request->upstream.commit);
    for (size_t i = 0; i < request->test.patches.len; i++)
        add_change(arena, &words, "patch", request->test.patches.items[i], "-");
    if (words.len == 2)
        return 0;
    if (bb_tree_script(slot, words, &capture, err) < 0)
        return -1;
    if (capture.status.code)
        bb_work_end(work, BB_STEP_SETUP, BB_ENDED_UNTESTABLE, capture.err);
    return 0;
}

int bb_downstream_recover(const struct bb_work *work, bool *unprepared, struct bb_error *err)
{
    struct bb_texts removed, prepared = prepared_paths(work->slot);
    *unprepared = false;
    if (bb_tree_recover(work->slot, &work->downstream, &removed, err) < 0)
        return -1;
    for (size_t i = 0; i < removed.len && !*unprepared; i++)
        for (size_t j = 0; j < prepared.len && !*unprepared; j++)
            *unprepared = bb_text_starts(removed.items[i], prepared.items[j]);
    return 0;
}

int bb_downstream_note_prepared(struct bb_work *work, bool pristine, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const char *files = bb_stamp_path(slot, PREPARED_FILES), *dir = work->downstream.dir;
    struct bb_capture capture;
    if (bb_tree_script(slot, BB_TEXTS("untracked", dir), &capture, err) < 0 ||
        bb_file_write(files, capture.out, capture.out_len, err) < 0)
        return -1;
    if (pristine &&
        (bb_stamp_set(slot, PREPARED_COPY, NULL, err) < 0 ||
         bb_slot_empty(slot, "prepared-tree", err) < 0 ||
         bb_tree_script(slot, BB_TEXTS("copy_out", dir, bb_slot_path(slot, "prepared-tree"), files),
                        &capture, err) < 0 ||
         bb_stamp_set(slot, PREPARED_COPY, prepared_key(work), err) < 0))
        return -1;
    if (bb_stamp_set(slot, PREPARED_TREE, prepared_key(work), err) < 0)
        return -1;
    return check_out(work, true, true, err);
}

/* Kept folders hold build products, which are large and no part of a roll. */
static int run_recorder(const struct bb_work *work, struct bb_texts start,
                        struct bb_capture *capture, struct bb_error *err)
{
    struct bb_arena *arena = work->slot->arena;
    const struct bb_texts *keep = &work->slot->config->test.keep;
    struct bb_texts words = {0};
    bb_texts_append(arena, &words, start);
    BB_PUSH(arena, &words, work->downstream.dir);
    BB_PUSH(arena, &words, ":(exclude,glob)**/__pycache__/**");
    for (size_t i = 0; i < keep->len; i++)
        BB_PUSH(arena, &words, bb_text_format(arena, ":(exclude)%s", keep->items[i]));
    return bb_tree_script(work->slot, words, capture, err);
}

int bb_downstream_record(const struct bb_work *work, const char **tree, struct bb_error *err)
{
    struct bb_capture capture;
    if (run_recorder(work, BB_TEXTS("record"), &capture, err) < 0)
        return -1;
    *tree = bb_text_trim(work->slot->arena, capture.out);
    return 0;
}

int bb_downstream_changes(const struct bb_work *work, const char *tree, struct bb_error *err)
{
    struct bb_capture capture;
    if (run_recorder(work, BB_TEXTS("changes", tree), &capture, err) < 0)
        return -1;
    return bb_file_write(bb_stamp_path(work->slot, "ready.changes"), capture.out, capture.out_len,
                         err);
}
