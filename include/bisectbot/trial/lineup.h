/* Which published wheels go with a candidate. */
#pragma once

#include "bisectbot/trial/job.h"

#include "bisectbot/model/candidate.h"

/* One sibling: a wheel to fetch or, if `source.commit` is set, a commit to build. */
struct bb_sibling {
    const struct bb_sibling_config *config;
    const struct bb_release *release;
    struct bb_source source;
};

struct bb_lineup {
    const struct bb_published *wheel; /* the candidate or its base, if that is published */
    const char *build_commit;         /* the same, if it is built */
    const char *build_part;           /* its name in the store */
    const char *version;              /* BISECT_VERSION */
    BB_VEC(struct bb_sibling) siblings;
};

int bb_lineup_make(struct bb_job *job, const struct bb_candidate *candidate,
                   struct bb_lineup *lineup, struct bb_error *err);

/* The version and the siblings that go with a candidate, in words. */
int bb_lineup_describe(struct bb_job *job, const struct bb_candidate *candidate, const char **text,
                       struct bb_error *err);
/* A digest of the published wheels that a candidate uses today. NULL if one is not in the cache. */
int bb_lineup_digest(struct bb_job *job, const struct bb_candidate *candidate, const char **digest,
                     struct bb_error *err);

/* The located wheels on either side of a commit; each is NULL where there is none. A commit's own
 * wheel counts as `after`. */
int bb_lineup_neighbours(struct bb_job *job, const char *commit, const struct bb_published **before,
                         const struct bb_published **after, struct bb_error *err);

/* The siblings that go with a version, as bb_candidate.siblings spells them; NULL without any. */
int bb_lineup_siblings_of(struct bb_job *job, const char *version, const char **siblings,
                          struct bb_error *err);
/* Whether some sibling stays a published wheel even beside a source build. */
bool bb_lineup_has_fixed_sibling(const struct bb_job *job);
