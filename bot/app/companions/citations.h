/* What the downstream's commit messages say about upstream changes. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

/* Weakest first. */
enum bb_citation_kind {
    BB_CITATION_TITLE,
    BB_CITATION_COMMIT,
    BB_CITATION_NUMBER, /* a bare number, after a word that points upstream */
    BB_CITATION_LINK,
};

struct bb_citation {
    enum bb_citation_kind kind;
    const char *commit; /* the downstream's */
    int64_t pr;         /* that commit's own, or 0 */
    const char *line;
    const char *named; /* the number, the id or, for a title, the whole line */
    bool undoes;       /* the commit is a revert, which only quotes what it undoes */
    size_t next;       /* 1 + the index of the next mention under the same key, or 0 */
};

struct bb_citation_list {
    struct bb_citation *items;
    size_t len, cap;
};

struct bb_citations {
    struct bb_citation_list all, titles;
    struct bb_map by_key;
    struct bb_texts commits;    /* newest first */
    struct bb_map by_id, by_pr; /* indexes into `commits` */
};

/* Reads the history of HEAD. Both repositories are OWNER/NAME, or NULL. */
int bb_citations_load(struct bb_arena *arena, const struct bb_context *context,
                      const char *upstream, const char *downstream, struct bb_citations *citations,
                      struct bb_error *err);

struct bb_citation_list bb_citations_of(struct bb_arena *arena,
                                        const struct bb_citations *citations,
                                        const struct bb_change *upstream);
/* The commit that merged one of the downstream's pull requests, or NULL. `head` may be NULL. */
const char *bb_citations_merged(const struct bb_citations *citations, int64_t pr, const char *head);
