/* What one trial tests. A roll changes components; a candidate has one revision of each. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/model/trial.h"

enum bb_component_kind {
    BB_UPSTREAM,
    BB_PACKAGE,   /* a sibling, or any other package */
    BB_SUBMODULE, /* one of the upstream's */
    BB_DOWNSTREAM,
};

struct bb_component {
    enum bb_component_kind kind;
    const char *name; /* a package's name or a submodule's path; NULL for the downstream */
};

/* One revision of a component, and how it is obtained. */
struct bb_revision {
    struct bb_component component;
    const char *commit;  /* on the branch, for a nightly too; NULL where only versions are known */
    const char *version; /* of the published wheel that it is, or that lies beneath it */
    enum bb_origin from;

    /* For an overlay: the commit whose wheel lies beneath. If that has other binaries than this
     * commit would, the overlay is mixed, and its trial is only a hint. */
    const char *base;
    enum bb_origin base_from;
    bool mixed;

    /* Commits to take out, parted by spaces, and one to put in. With `patch_is_overlay` they change
     * only overlay files, and are laid over the wheel; otherwise they go into the build. */
    const char *reverted, *applied;
    bool patch_is_overlay;

    /* For a build. It gets the version of the next wheel and the siblings of the one before. */
    const char *like;    /* take both as this commit would */
    bool later_siblings; /* take the siblings of the next wheel */
    bool clean_build;    /* use no folder of build.keep */
    size_t rebuild;      /* unless 0: no build will do but this job's with the same number */

    bool yields; /* a package that gives way to what the other revisions require */
};

/* What a job stops relying on once its trials have contradicted each other. */
enum bb_distrust {
    BB_DISTRUST_KEPT_BUILDS = 1 << 0,
    BB_DISTRUST_OVERLAY = 1 << 1,
    BB_DISTRUST_IGNORE = 1 << 2,
    BB_DISTRUST_FETCH = 1 << 3,
};

/* A contradiction discards the trials so far, and starts another round with more care. After the
 * first round, every trial starts clean. */
struct bb_round {
    unsigned number;
    unsigned distrust; /* of enum bb_distrust */
};

enum bb_purpose {
    BB_FOR_SEARCH,
    BB_FOR_PROOF, /* it starts clean */
    BB_FOR_TRACE, /* it records the lines that run, and is never evidence */
};

struct bb_revisions {
    struct bb_revision *items;
    size_t len, cap;
};

struct bb_candidate {
    /* Sorted by component. One that is not listed is as in the failed roll: the downstream is the
     * checkout, a sibling matches the upstream, and a package has its pinned version. */
    struct bb_revisions revisions;
    const char *tests;  /* BISECT_TESTS, one a line; NULL for all */
    const char *runner; /* the one that must run it, or NULL */
    enum bb_purpose purpose;
    struct bb_round round;
};

bool bb_component_equal(struct bb_component one, struct bb_component other);
/* Whether they are the same code, obtained in the same way. They may be two builds of it. */
bool bb_revision_equal(const struct bb_revision *one, const struct bb_revision *other);
/* The commit whose wheel, build or tree it rests on, and where that comes from. */
const char *bb_revision_beneath(const struct bb_revision *revision);
enum bb_origin bb_revision_origin(const struct bb_revision *revision);

/* The first revision of this kind and, unless `name` is NULL, of this name. Or NULL. */
const struct bb_revision *bb_candidate_find(const struct bb_candidate *candidate,
                                            struct bb_component component);
/* A copy in which `revision` takes its component's place. */
struct bb_candidate bb_candidate_with(struct bb_arena *arena, struct bb_candidate candidate,
                                      struct bb_revision revision);
/* Whether all their revisions are equal, leaving out the component `except` if that is given. */
bool bb_candidate_same_code(const struct bb_candidate *one, const struct bb_candidate *other,
                            const struct bb_component *except);
/* For candidates with the same code: whether they also use the very same builds. */
bool bb_candidate_same_builds(const struct bb_candidate *one, const struct bb_candidate *other);
bool bb_candidate_equal(const struct bb_candidate *one, const struct bb_candidate *other);
bool bb_candidate_starts_clean(const struct bb_candidate *candidate);
bool bb_candidate_is_mixed(const struct bb_candidate *candidate);

/* Such as "torch 2.3.0.dev20240309" or "a build of 9be1d20 with triton 3.1". */
const char *bb_candidate_name(struct bb_arena *arena, const struct bb_candidate *candidate);

/* A text that is equal for equal candidates, and that bb_candidate_parse reads. It is stored. */
const char *bb_candidate_text(struct bb_arena *arena, const struct bb_candidate *candidate);
bool bb_candidate_parse(struct bb_arena *arena, const char *text, struct bb_candidate *candidate);
