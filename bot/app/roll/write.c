#include "write.h"

#include "bisectbot/git/checkout.h"

#include <string.h>

/* git applies a patch from the top of a checkout, wherever in it it runs. */
static int apply_patch(const struct bb_job *job, const char *patch, const char *mode,
                       const char **out, struct bb_error *err)
{
    const char *folder = bb_text_format(job->arena, "--directory=%s", job->snapshot.prefix);
    return bb_checkout_git(job->arena, job->context,
                           BB_TEXTS("apply", "--whitespace=nowarn", mode, folder, "--", patch), out,
                           err);
}

/* An option of `git apply` for a path from the downstream's folder; `rest` is a pattern. */
static const char *include_option(const struct bb_job *job, const char *path, const char *rest)
{
    static const char *const special[] = {"\\", "*", "?", "["};
    const char *text = bb_text_format(job->arena, "%s%s", job->snapshot.prefix, path);
    for (size_t i = 0; i < BB_COUNT(special); i++)
        text = bb_text_replace(job->arena, text, special[i],
                               bb_text_format(job->arena, "\\%s", special[i]));
    return bb_text_format(job->arena, "--include=%s%s", text, rest);
}

/* roll.update ran beside unreviewed code, and a pushed workflow runs before anyone has read it.
 * git names only the new side of a rename, so it reads the patch in both directions. */
static int check_patch(const struct bb_job *job, const char *patch, struct bb_error *err)
{
    static const char *const directions[] = {"--no-reverse", "--reverse"};
    const char *top = bb_text_format(job->arena, "%s/", job->context->dir);
    const char *config = job->config->path && bb_text_starts(job->config->path, top)
                             ? job->config->path + strlen(top)
                             : "bisectbot.yml";
    const char *folder = bb_text_format(job->arena, "--directory=%s", job->snapshot.prefix);
    for (size_t i = 0; i < BB_COUNT(directions); i++) {
        const char *counts = NULL;
        if (bb_checkout_git(job->arena, job->context,
                            BB_TEXTS("apply", "--numstat", directions[i], folder,
                                     include_option(job, ".github", ""),
                                     include_option(job, ".github", "/*"),
                                     include_option(job, "bisectbot.yml", ""),
                                     include_option(job, config, ""), "--", patch),
                            &counts, err) < 0)
            return -1;
        const char *tab = strrchr(counts, '\t');
        if (tab) {
            bb_fail(err, "roll.update changed %s, which a roll may not touch", tab + 1);
            return bb_error_hint(err,
                                 "changes to .github/ and to the configuration are made by hand");
        }
    }
    return 0;
}

int bb_roll_list(const struct bb_job *job, const struct bb_roll_change *change,
                 struct bb_texts *paths, struct bb_error *err)
{
    BB_EACH (const struct bb_pin_edit, edit, &change->edits)
        bb_texts_add(job->arena, paths, edit->path);
    const char *counts = "";
    if (change->patch && (check_patch(job, change->patch, err) < 0 ||
                          apply_patch(job, change->patch, "--numstat", &counts, err) < 0))
        return -1;
    struct bb_texts lines = bb_text_split(job->arena, counts, '\n');
    BB_EACH (const char *, line, &lines) {
        const char *tab = strrchr(*line, '\t');
        if (tab && bb_text_starts(tab + 1, job->snapshot.prefix))
            bb_texts_add(job->arena, paths, tab + 1 + strlen(job->snapshot.prefix));
    }
    return 0;
}

/* A submodule that is checked out moves too, or git would show it as changed back. */
static int move_submodule(const struct bb_job *job, const struct bb_pin_edit *edit,
                          struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct bb_context module = *job->context;
    module.dir = bb_path_join(arena, module.dir, edit->path);
    const char *marker = bb_path_join(arena, module.dir, ".git");
    if (bb_file_exists(marker) &&
        (bb_checkout_git(arena, &module,
                         BB_TEXTS("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--",
                                  bb_repo_path(job->upstream->repo), edit->gitlink),
                         NULL, err) < 0 ||
         bb_checkout_git(arena, &module, BB_TEXTS("checkout", "--quiet", "--detach", edit->gitlink),
                         NULL, err) < 0))
        return -1;
    const char *entry =
        bb_text_format(arena, "160000,%s,%s%s", edit->gitlink, job->snapshot.prefix, edit->path);
    return bb_checkout_git(arena, job->context, BB_TEXTS("update-index", "--cacheinfo", entry),
                           NULL, err);
}

/* `undo` gets the files as they were. */
static int write_files(const struct bb_job *job, const struct bb_pin_edits *edits,
                       struct bb_pin_edits *undo, struct bb_error *err)
{
    BB_EACH (const struct bb_pin_edit, edit, edits) {
        if (edit->gitlink)
            continue;
        const char *path = bb_path_join(job->arena, job->context->dir, edit->path);
        struct bb_pin_edit old = {.path = edit->path};
        if (bb_file_read(job->arena, path, BB_PIN_FILE_MAX, &old.contents, err) < 0 ||
            bb_file_write(path, edit->contents.data, edit->contents.len, err) < 0)
            return -1;
        BB_PUSH(job->arena, undo, old);
    }
    return 0;
}

int bb_roll_write(const struct bb_job *job, const struct bb_roll_change *change,
                  struct bb_error *err)
{
    struct bb_pin_edits undo = {0};
    int status = write_files(job, &change->edits, &undo, err);
    if (status == 0 && change->patch)
        status = apply_patch(job, change->patch, "--check", NULL, err);
    BB_EACH (const struct bb_pin_edit, edit, &change->edits)
        if (status == 0 && edit->gitlink)
            status = move_submodule(job, edit, err);
    if (status == 0 && change->patch)
        status = apply_patch(job, change->patch, "--apply", NULL, err);
    if (status == 0)
        return 0;
    struct bb_pin_edits unused = {0};
    struct bb_error again;
    if (write_files(job, &undo, &unused, &again) < 0)
        bb_warn(job->sink, "%s", bb_error_line(job->arena, &again));
    bb_error_wrap(err, "the roll passed, but cannot be written to the checkout");
    return bb_error_hint(err,
                         "put that right and run the same command again; no trial is repeated");
}
