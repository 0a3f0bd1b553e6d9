/* A wheel can be a gigabyte, so it is only linked here unless a step reads it. A step gets a copy,
 * which has a new time and which it can damage without harm to the cache. */
#include "stage.h"

#include "bisectbot/git/program.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/overlay.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "BISECT_ARTIFACTS"

struct staged {
    struct bb_artifact file;
    const char *overlay; /* to be applied to it, or NULL */
    bool linked;
};

struct folder {
    struct staged *items;
    size_t len, cap;
};

static bool is_wheel(const struct bb_artifact *artifact)
{
    return bb_text_ends(artifact->name, ".whl");
}

bool bb_artifacts_have_wheel(const struct bb_artifacts *artifacts)
{
    BB_EACH (const struct bb_artifact, artifact, artifacts)
        if (is_wheel(artifact))
            return true;
    return false;
}

static const char *overlay_of(const struct bb_work *work, const struct bb_artifact *wheel)
{
    BB_EACH (const struct bb_artifact, overlay, &work->request->overlays)
        if (!strcmp(overlay->name, wheel->name))
            return overlay->sha256;
    return NULL;
}

/* Whether the tests' scripts, or any other file of the downstream, name the variable. */
static int tests_read_artifacts(const struct bb_work *work, bool *read, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_config *config = slot->config;
    const struct bb_source *downstream = &work->request->test.downstream;
    const char *const scripts[] = {config->test.prepare, config->test.setup, config->roll.update,
                                   config->test.run};
    *read = false;
    for (size_t i = 0; i < BB_COUNT(scripts); i++)
        *read = *read || (scripts[i] && strstr(scripts[i], VARIABLE));
    if (*read || bb_stamp_is(slot, "artifacts.unread", downstream->commit))
        return 0;
    struct bb_git_call call = {
        .args = BB_TEXTS("grep", "-qIF", VARIABLE, downstream->commit, "--", ":!*bisectbot.y*ml"),
        .git_dir = downstream->git_dir};
    struct bb_command command = bb_git_command(slot->arena, &call);
    struct bb_capture capture;
    if (bb_process_run(slot->arena, slot->loop, &command, NULL, &capture, err) < 0)
        return -1;
    *read = capture.status.code != 1;
    return *read ? 0 : bb_stamp_set(slot, "artifacts.unread", downstream->commit, err);
}

static int bring(const struct bb_slot *slot, const struct staged *staged, const char *path,
                 struct bb_error *err)
{
    const char *blob = bb_blob_path(slot->arena, slot->blobs, staged->file.sha256);
    if (!bb_blob_verify(slot->blobs, staged->file.sha256) ||
        (staged->overlay && !bb_blob_verify(slot->blobs, staged->overlay))) {
        bb_fail(err, "'%s' is no longer in the cache", bb_path_name(path));
        return bb_error_hint(err, "run the same command again to fetch or build it anew");
    }
    bool is_link = (staged->linked || staged->overlay) && link(blob, path) == 0;
    if ((!is_link && bb_file_copy(blob, path, err) < 0) ||
        (staged->overlay &&
         bb_overlay_apply(bb_blob_path(slot->arena, slot->blobs, staged->overlay), path, err) < 0))
        return -1;
    if (!staged->linked && chmod(path, staged->file.executable ? 0755 : 0644) < 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    return 0;
}

/* The file's line in the folder's stamp. It has the time, as a step outside the sandbox can write
 * here. */
static const char *describe(const struct bb_slot *slot, const struct staged *staged,
                            const char *path)
{
    struct stat info = {0};
    (void)lstat(path, &info);
    return bb_text_format(slot->arena, "%s+%s %d %d %lld.%ld %s\n", staged->file.sha256,
                          staged->overlay ? staged->overlay : "", staged->file.executable,
                          staged->linked, (long long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec,
                          staged->file.name);
}

/* Makes the folder hold exactly these files. */
static int fill(const struct bb_slot *slot, const char *name, const struct folder *folder,
                struct bb_error *err)
{
    const char *dir = bb_slot_path(slot, name), *old_dir = bb_slot_path(slot, "unstaged");
    const char *before = bb_stamp_read(slot, name).data;
    struct bb_texts lines = {0};
    if (bb_stamp_set(slot, name, NULL, err) < 0 || bb_tree_remove(old_dir, err) < 0)
        return -1;
    if (rename(dir, old_dir) < 0 && bb_tree_remove(dir, err) < 0)
        return -1;
    BB_EACH (const struct staged, staged, folder) {
        const char *path = bb_path_join(slot->arena, dir, staged->file.name);
        const char *old = bb_path_join(slot->arena, old_dir, staged->file.name);
        /* Of two files with one name, the second must not be written through the first's link. */
        if (bb_dir_make(bb_path_parent(slot->arena, path), err) < 0 ||
            bb_tree_remove(path, err) < 0)
            return -1;
        bool same = before && strstr(before, describe(slot, staged, old));
        if (!(same && rename(old, path) == 0) && bring(slot, staged, path, err) < 0)
            return -1;
        BB_PUSH(slot->arena, &lines, describe(slot, staged, path));
    }
    if (bb_dir_make(dir, err) < 0 || bb_tree_remove(old_dir, err) < 0)
        return -1;
    return bb_stamp_set(slot, name, bb_texts_join(slot->arena, &lines, ""), err);
}

static void plan_wheels(const struct bb_work *work, const struct bb_artifacts *artifacts,
                        struct folder *folder, struct bb_texts *plan)
{
    struct bb_arena *arena = work->slot->arena;
    BB_EACH (const struct bb_artifact, artifact, artifacts) {
        const char *const kinds[] = {"wheel", "overlay"};
        const char *const blobs[] = {artifact->sha256, overlay_of(work, artifact)};
        for (size_t i = 0; is_wheel(artifact) && i < BB_COUNT(kinds) && blobs[i]; i++) {
            const char *name =
                bb_text_format(arena, "%s/%s", kinds[i], bb_path_name(artifact->name));
            BB_PUSH(arena, folder, (struct staged){{name, blobs[i], false}, NULL, true});
            BB_PUSH(arena, plan,
                    bb_text_format(arena, "%s=%s:%s/wheels/%s", kinds[i], blobs[i], work->slot->dir,
                                   name));
        }
    }
}

int bb_stage(const struct bb_work *work, const struct bb_artifacts *artifacts,
             const struct bb_artifacts *siblings, struct bb_texts *plan, struct bb_error *err)
{
    struct folder shown = {0}, wheels = {0};
    bool read = true;
    if (work->request->kind == BB_REQUEST_TEST && bb_artifacts_have_wheel(artifacts) &&
        tests_read_artifacts(work, &read, err) < 0)
        return -1;
    BB_EACH (const struct bb_artifact, artifact, artifacts) {
        struct staged staged = {*artifact, overlay_of(work, artifact), is_wheel(artifact) && !read};
        /* Better no wheel than one that is not the candidate. */
        if (read || !staged.overlay)
            BB_PUSH(work->slot->arena, &shown, staged);
    }
    *plan = (struct bb_texts){0};
    plan_wheels(work, siblings, &wheels, plan);
    plan_wheels(work, artifacts, &wheels, plan);
    return fill(work->slot, "artifacts", &shown, err) < 0
               ? -1
               : fill(work->slot, "wheels", &wheels, err);
}
