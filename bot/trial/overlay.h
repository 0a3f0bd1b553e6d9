/* Makes a request test one commit's files on the wheel of another. */
#pragma once

#include "bisectbot/trial/job.h"

/* The files that differ between two commits, match `paths` and do not match `ignore`. */
struct bb_overlay_source {
    struct bb_repo *repo;
    const char *base, *commit;
    const struct bb_texts *paths, *ignore;
};

/* `wheel` is the base's, and is one of the request's artifacts or siblings. Adds to the request's
 * overlays. `*refusal` says why the files cannot be laid over the wheel, or is NULL. */
int bb_overlay_lay(struct bb_job *job, const struct bb_overlay_source *source,
                   struct bb_artifact *wheel, struct bb_request *request, const char **refusal,
                   struct bb_error *err);
