/* Brings a request's files from the cache into the slot, where steps can read them: the folder
 * `artifacts` is BISECT_ARTIFACTS, and `wheels` holds what is to be installed. */
#pragma once

#include "work.h"

/* `*plan` gets the helper's words for the wheels among `artifacts` and `siblings`, and for their
 * overlays. Files that the slot held already keep their times. */
int bb_stage(const struct bb_work *work, const struct bb_artifacts *artifacts,
             const struct bb_artifacts *siblings, struct bb_texts *plan, struct bb_error *err);

bool bb_artifacts_have_wheel(const struct bb_artifacts *artifacts);
