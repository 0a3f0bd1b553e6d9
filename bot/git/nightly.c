/* The nightly branch: a chain of commits with subjects "YYYY-MM-DD nightly release (SOURCE)". */
#include "bisectbot/git/mirror.h"

#include "libgit.h"

#include <string.h>

enum {
    DATE_BYTES = 10
};

struct nightly {
    const char *date; /* YYYYMMDD */
    const char *source;
};

static bool parse_subject(struct bb_arena *arena, const char *subject, struct nightly *nightly)
{
    static const char WORDS[] = " nightly release (";
    if (strspn(subject, "0123456789-") != DATE_BYTES ||
        !bb_text_starts(subject + DATE_BYTES, WORDS))
        return false;
    const char *source = subject + DATE_BYTES + strlen(WORDS);
    if (strspn(source, "0123456789abcdef") != GIT_OID_HEXSZ || source[GIT_OID_HEXSZ] != ')')
        return false;
    nightly->date = bb_text_replace(arena, bb_text_slice(arena, subject, DATE_BYTES), "-", "");
    nightly->source = bb_text_slice(arena, source, GIT_OID_HEXSZ);
    return true;
}

int bb_mirror_nightly_source(struct bb_arena *arena, struct bb_mirror *mirror, const char *commit,
                             const char **source, struct bb_error *err)
{
    const char *id = NULL;
    struct bb_commit found;
    struct nightly nightly;
    if (bb_mirror_resolve(arena, mirror, commit, &id, err) < 0)
        return -1;
    if (!id)
        return bb_fail(err, "the upstream has no commit %s", commit);
    if (bb_repo_commit(arena, bb_mirror_repo(mirror), id, &found, err) < 0)
        return -1;
    *source = id;
    if (!parse_subject(arena, found.subject, &nightly))
        return 0;
    if (bb_mirror_resolve(arena, mirror, nightly.source, &id, err) < 0)
        return -1;
    if (!id)
        return bb_fail(err, "the nightly commit %s was cut from %s, which the upstream has lost",
                       commit, nightly.source);
    *source = id;
    return 0;
}

int bb_mirror_nightly_on(struct bb_arena *arena, struct bb_mirror *mirror, const char *date,
                         const char **nightly, struct bb_error *err)
{
    struct bb_arena scratch = {0};
    const char *day = date ? bb_text_replace(&scratch, date, "-", "") : NULL;
    const char *id = NULL, *match = NULL;
    int status = bb_mirror_resolve(&scratch, mirror, "refs/heads/nightly", &id, err);
    while (status == 0 && id && !match) {
        struct bb_commit commit = {0};
        struct nightly found;
        status = bb_repo_commit(&scratch, bb_mirror_repo(mirror), id, &commit, err);
        if (status == 0 && parse_subject(&scratch, commit.subject, &found) &&
            (!day || bb_text_equal(day, found.date)))
            match = id;
        id = commit.parents.len ? commit.parents.items[0] : NULL;
    }
    *nightly = bb_text_copy(arena, match);
    bb_arena_release(&scratch);
    return status;
}
