#include "overlay.h"

#include "bisectbot/git/diff.h"
#include "bisectbot/wheel/overlay.h"

int bb_overlay_lay(struct bb_job *job, const struct bb_overlay_source *source,
                   struct bb_artifact *wheel, struct bb_request *request, const char **refusal,
                   struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_changed_files files = {0};
    struct bb_overlay_changes changes = {0};
    struct bb_overlay overlay = {0};
    int status = bb_diff_files(&arena, source->repo, source->base, source->commit, source->paths,
                               source->ignore, &files, err);
    BB_EACH (const struct bb_changed_file, file, &files) {
        if (file->special)
            overlay.refusal = bb_text_format(&arena, "%s is not a plain file", file->path);
        BB_PUSH(&arena, &changes,
                (struct bb_overlay_change){file->path, file->before, file->after,
                                           file->was_executable, file->executable,
                                           file->in_old_folder});
    }
    if (status == 0 && changes.len && !overlay.refusal)
        status = bb_overlay_make(&arena, job->blobs_dir, wheel, &changes, &overlay, err);
    *refusal = bb_text_copy(job->arena, overlay.refusal);
    if (overlay.sha256)
        BB_PUSH(job->arena, &request->overlays,
                (struct bb_artifact){wheel->name, bb_text_copy(job->arena, overlay.sha256), false});
    bb_arena_release(&arena);
    return status;
}
