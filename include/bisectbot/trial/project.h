/* A component as a job knows it: its repository, its wheels and its recipe. The upstream, a
 * sibling, any other package and a submodule are all projects, and may lack any of the three. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/git/history.h"
#include "bisectbot/git/mirror.h"
#include "bisectbot/model/candidate.h"
#include "bisectbot/wheel/catalog.h"

struct bb_job;

/* A published wheel and its place in the project's history. */
struct bb_published {
    const struct bb_release *release;
    const char *commit;       /* on the branch; NULL if the wheel is gone or cannot be placed */
    const char *wheel_commit; /* as the wheel records it, or NULL */
    int64_t size_bytes;
};

/* The located wheels on either side of a commit. A commit's own wheel counts as `after`. */
struct bb_neighbours {
    const char *commit;
    const struct bb_published *before, *after; /* each NULL where there is none */
};

struct bb_project {
    struct bb_job *job;
    struct bb_component component;
    const char *package; /* on the index; NULL if it has no wheels */
    struct bb_repo_config source;
    struct bb_build_config build;
    bool is_sibling;
    bool is_stranger; /* only a wheel's metadata names its repository, so it gets no credentials */

    const struct bb_listing *listing; /* from bb_project_list */
    struct bb_mirror *mirror;         /* from bb_project_connect, like the next two */
    struct bb_repo *repo;
    struct bb_history *history;
    BB_VEC(const struct bb_published *) published; /* those located so far, oldest first */
    BB_VEC(struct bb_neighbours) neighbours;
};

/* The job's one project for a component. It contacts nothing. */
BB_NEVER_NULL struct bb_project *bb_project_of(struct bb_job *job, struct bb_component component);
void bb_project_close(struct bb_project *project);

/* Reads its index, if it has wheels. */
int bb_project_list(struct bb_project *project, struct bb_error *err);
/* Brings its mirror up to date, once, if it has a repository. */
int bb_project_connect(struct bb_project *project, struct bb_error *err);
/* Takes over a mirror that is open already. */
void bb_project_adopt(struct bb_project *project, struct bb_mirror *mirror);

/* The release of a version, or NULL. `commit` may be NULL; it tells a reused version's wheels
 * apart.
 */
int bb_project_find_release(struct bb_project *project, const char *version, const char *commit,
                            const struct bb_release **release, struct bb_error *err);
/* Finds a release's commit, from its wheel or else from its tag. */
int bb_project_locate(struct bb_project *project, const struct bb_release *release,
                      const struct bb_published **published, struct bb_error *err);
/* The first answer for a commit stands, so that locating more wheels changes no key. */
int bb_project_neighbours(struct bb_project *project, const char *commit,
                          struct bb_neighbours *neighbours, struct bb_error *err);

/* How a commit without a wheel is tried; BB_FROM_WHEEL if it cannot be. */
enum bb_origin bb_project_unpublished(const struct bb_project *project);
/* Whether trials use its published wheels. */
bool bb_project_uses_wheels(const struct bb_project *project);
/* Whether trials use builds that it has made of its own commits. */
bool bb_project_fetches(const struct bb_project *project);
