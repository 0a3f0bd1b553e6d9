/* One bisection, shared by the files of this folder. They gather the facts of a case, and run what
 * diagnose/ asks for; none of them decides anything about the cause.
 *
 *   bisect.c      the stages, and the loop between diagnose/ and trial/
 *   ends.c        which commits and wheels the two ends are
 *   moves.c       which other packages the roll moved
 *   log_facts.c   what the indexes say of the packages that the log names
 *   axes.c        the commits or releases between two ends
 *   answers.c     the other facts that a diagnosis asks for
 *   last_green.c  the downstream's last commit that passed
 *   summary.c     from a plan to the report */
#pragma once

#include "bisectbot/app/bisect.h"
#include "bisectbot/app/companions.h"
#include "bisectbot/diagnose/diagnose.h"
#include "bisectbot/git/graph.h"
#include "bisectbot/trial/trials.h"

/* An axis, with what is needed to answer questions about it. */
struct bb_range {
    struct bb_axis axis; /* first, so that a question's axis leads here */
    struct bb_graph graph;
    struct bb_project *project;
    struct bb_undos undos;
};

struct bb_bisection {
    struct bb_job job;
    const struct bb_bisect_options *options;
    struct bb_report *report;
    struct bb_case facts;
    struct bb_statements notes; /* beside the plan's */
    struct bb_reading baseline;
    const char *request; /* a digest of what was asked */
    int lock;
    const char *pin_held_at; /* the downstream's last commit with the good pins, if that is older */
    const char *last_green;  /* --last-green, resolved */
    bool good_is_pinned;     /* by the downstream, and not only named by --good */
    struct bb_companion_finder *finder;
    bool out_of_time;
    double earlier_seconds; /* that earlier calls spent on the job */
    int64_t started_ms;
};

#define bb_note(b, ...) bb_statements_add((b)->job.arena, &(b)->notes, __VA_ARGS__, BB_NO_MORE_ARGS)

/* ends.c */

/* Sets the case's two ends, or takes them from `stored`, and connects to the upstream on the way.
 */
int bb_ends_resolve(struct bb_bisection *b, const struct bb_job_record *stored,
                    struct bb_error *err);
/* A version, a nightly's date, a commit or a ref of the upstream. */
int bb_end_resolve(struct bb_bisection *b, const char *name, struct bb_end *end,
                   struct bb_error *err);

/* moves.c */

/* Sets the case's moves, and the job's pins. */
int bb_moves_find(struct bb_bisection *b, struct bb_error *err);

/* log_facts.c */

int bb_log_find_missing(struct bb_bisection *b, struct bb_error *err);
/* Compares what the log installed with the bad end. */
int bb_log_compare(struct bb_bisection *b, struct bb_error *err);

/* axes.c: `*axis` is NULL where there is none. */

/* The upstream's between the case's ends: its commits, or without a repository its releases. */
int bb_axis_of_roll(struct bb_bisection *b, struct bb_error *err);
int bb_axis_of_commits(struct bb_bisection *b, const struct bb_question *question,
                       const struct bb_axis **axis, struct bb_error *err);
int bb_axis_of_earlier(struct bb_bisection *b, const struct bb_question *question,
                       const struct bb_axis **axis, struct bb_error *err);
int bb_axis_of_submodule(struct bb_bisection *b, const struct bb_question *question,
                         const struct bb_axis **axis, struct bb_error *err);

/* releases.c */

int bb_axis_of_releases(struct bb_bisection *b, const struct bb_question *question,
                        const struct bb_axis **axis, struct bb_error *err);
/* Whether a search from one version to another, each of which may be NULL, tries this release. */
bool bb_release_lies_between(const struct bb_release *release, const char *from, const char *to);
/* Marks the range's commits that have a wheel. */
int bb_range_place_wheels(struct bb_range *range, const struct bb_end *from,
                          const struct bb_end *to, struct bb_error *err);

/* answers.c */

/* Adds an answer to the case for each of the plan's questions. */
int bb_answer_questions(struct bb_bisection *b, const struct bb_plan *plan, struct bb_error *err);

/* last_green.c */

int bb_last_green_find(struct bb_bisection *b, const struct bb_failure *failure,
                       struct bb_answer *answer, struct bb_error *err);

/* summary.c */

/* Fills in the report, which then borrows from the plan, and stores it. */
int bb_summarize(struct bb_bisection *b, const struct bb_plan *plan, enum bb_status status,
                 struct bb_error *err);
