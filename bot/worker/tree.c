#include "tree.h"

#include "bisectbot/base/embedded.h"
#include "bisectbot/git/program.h"
#include "bisectbot/protocol/transfer.h"

#include <string.h>

#define GIT_CONFIG "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n[gc]\n\tauto = 0\n"

enum {
    ALTERNATES_MAX = 64,
    ALTERNATES_MAX_BYTES = 1 << 20,
    EXIT_UNTESTABLE = 125,
};

void bb_tree_borrow(struct bb_slot *slot, const char *git_dir)
{
    struct bb_arena *arena = slot->arena;
    size_t next = slot->objects.len;
    bb_texts_add(arena, &slot->objects, bb_path_join(arena, git_dir, "objects"));
    for (; next < slot->objects.len && next < ALTERNATES_MAX; next++) {
        const char *objects = slot->objects.items[next];
        struct bb_bytes listed;
        struct bb_error ignored;
        if (bb_file_read(arena, bb_path_join(arena, objects, "info/alternates"),
                         ALTERNATES_MAX_BYTES, &listed, &ignored) < 0)
            continue;
        struct bb_texts lines = bb_text_split(arena, listed.data, '\n');
        for (size_t i = 0; i < lines.len; i++)
            if (lines.items[i][0] && lines.items[i][0] != '#')
                bb_texts_add(arena, &slot->objects, bb_path_join(arena, objects, lines.items[i]));
    }
}

int bb_tree_script(const struct bb_slot *slot, struct bb_texts words, struct bb_capture *capture,
                   struct bb_error *err)
{
    struct bb_launch launch = {
        .dir = slot->dir, .timeout_ms = slot->config->test.setup_timeout_ms, .git_only = true};
    const char *const start[] = {"bash", "-c", bb_embedded("bot/worker/checkout.sh"), "checkout"};
    bb_texts_append(slot->arena, &launch.argv, BB_TEXTS_OF(start));
    bb_texts_append(slot->arena, &launch.argv, words);
    if (bb_launch_helper(slot, &launch, capture, err) < 0)
        return bb_error_wrap(err, "cannot update a work tree in '%s'", slot->dir);
    if (capture->status.code == 0 || capture->status.code == EXIT_UNTESTABLE)
        return 0;
    bb_fail(err, "cannot update a work tree in '%s'", slot->dir);
    return bb_launch_explain(slot, capture, err);
}

struct bb_texts bb_tree_list(struct bb_arena *arena, const char *data, size_t len)
{
    struct bb_texts pieces = {0};
    for (size_t at = 0; at < len; at += strlen(data + at) + 1)
        BB_PUSH(arena, &pieces, data + at);
    return pieces;
}

/* `git submodule` finds relative addresses from there. */
static const char *describe_origin(struct bb_arena *arena, const char *url)
{
    if (!url || strpbrk(url, "\"\\\n"))
        return GIT_CONFIG;
    return bb_text_format(arena, GIT_CONFIG "[remote \"origin\"]\n\turl = \"%s\"\n",
                          bb_git_public_url(arena, url));
}

/* Writes all of a .git folder but its index. */
static int write_template(const struct bb_slot *slot, const struct bb_source *source,
                          const char *dir, struct bb_error *err)
{
    struct bb_arena *arena = slot->arena;
    struct bb_source_refs refs;
    if (bb_transfer_source_refs(arena, slot->loop, source->git_dir, source->commit, &refs, err) < 0)
        return -1;
    const struct {
        const char *name, *text;
    } files[] = {
        {"HEAD", bb_text_format(arena, "%s\n", source->commit)},
        {"config", describe_origin(arena, source->url)},
        {"objects/info/alternates", bb_text_format(arena, "%s/objects\n", source->git_dir)},
        {"packed-refs", refs.tags},
        {"shallow", refs.shallow},
    };
    if (bb_tree_remove(dir, err) < 0 || bb_dir_make(bb_path_join(arena, dir, "refs"), err) < 0)
        return -1;
    for (size_t i = 0; i < BB_COUNT(files); i++)
        if (files[i].text[0] && bb_file_write(bb_path_join(arena, dir, files[i].name),
                                              files[i].text, strlen(files[i].text), err) < 0)
            return -1;
    return 0;
}

int bb_tree_checkout(const struct bb_slot *slot, const struct bb_checkout *checkout,
                     struct bb_error *err)
{
    const char *template = bb_slot_path(slot, "inputs/git"),
               *keep = bb_slot_path(slot, "inputs/keep");
    const char *patterns = bb_texts_join(slot->arena, &checkout->keep, "\n");
    struct bb_capture capture;
    if (write_template(slot, &checkout->source, template, err) < 0 ||
        bb_file_write(keep, patterns, strlen(patterns), err) < 0)
        return -1;
    return bb_tree_script(
        slot, BB_TEXTS("checkout", checkout->dir, template, checkout->source.commit, keep),
        &capture, err);
}

void bb_tree_keep(struct bb_arena *arena, struct bb_texts *keep, const struct bb_texts *paths)
{
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        path += bb_text_starts(path, "./") ? 2 : path[0] == '/';
        BB_PUSH(arena, keep, bb_text_format(arena, "/%s", path));
    }
}

static const char *busy_stamp(const struct bb_slot *slot, const struct bb_tree *tree)
{
    return bb_text_format(slot->arena, "%s.busy", tree->name);
}

int bb_tree_begin_step(const struct bb_slot *slot, const struct bb_tree *tree, bool *was_sound,
                       struct bb_error *err)
{
    *was_sound = !bb_stamp_read(slot, busy_stamp(slot, tree)).data;
    return *was_sound ? bb_stamp_set(slot, busy_stamp(slot, tree), tree->dir, err) : 0;
}

int bb_tree_end_step(const struct bb_slot *slot, const struct bb_tree *tree, struct bb_error *err)
{
    return bb_stamp_set(slot, busy_stamp(slot, tree), NULL, err);
}

int bb_tree_recover(const struct bb_slot *slot, const struct bb_tree *tree,
                    struct bb_texts *removed, struct bb_error *err)
{
    const char *stamp = busy_stamp(slot, tree), *dir = bb_stamp_read(slot, stamp).data;
    struct bb_capture capture;
    *removed = (struct bb_texts){0};
    if (!dir)
        return 0;
    if (bb_tree_script(slot, BB_TEXTS("discard", dir, bb_stamp_path(slot, stamp)), &capture, err) <
        0)
        return -1;
    *removed = bb_tree_list(slot->arena, capture.out, capture.out_len);
    return bb_tree_end_step(slot, tree, err);
}
