/* One bisection, shared by the files of this folder. bisect.c calls its stages in order. Each stage
 * asks for the trials that it needs, and gets the finished ones at once, so resuming is running
 * them all again. */
#pragma once

#include "bisectbot/trial/trials.h"
#include "range.h"

#include "bisectbot/app/bisect.h"
#include "bisectbot/app/companions.h"
#include "bisectbot/app/rank.h"

/* One failure that is being followed. */
struct bb_inquiry {
    struct bb_failure failure;
    bool logged;   /* the CI log holds it */
    bool required; /* the report must account for it, even if no commit is to blame */
    struct bb_range *range;
    struct bb_ranking ranking; /* `scores` is NULL until it is ranked */
    const char *runner;        /* the only one that counts, where runners disagree */
    bool builds_only;          /* published wheels do not show it */
    struct bb_decision decision;
    BB_VEC(struct bb_trial *) pointless; /* pending trials that the decision has no use for */
    BB_VEC(struct bb_trial *) started;   /* by its own search */
    struct bb_texts compared;            /* commits at which two runners differed only by chance */
    bool decided, concluded;
    /* An experiment, and not the search, has settled it: `finding` then holds the cause. */
    bool settled;
    bool dropped; /* it is no part of this roll's story */
    bool open;    /* the finding leaves the failure unexplained */
    struct bb_finding finding;
};

/* A revert in the range of something that the downstream depends on. */
struct bb_followed_revert {
    size_t revert;
    const char *follower; /* the downstream's commit */
    bool cleared;         /* the failure is there before the revert too */
};

struct bb_bisection {
    struct bb_job job;
    const struct bb_bisect_options *options;
    struct bb_report *report;
    const char *request; /* a digest of what was asked */
    int lock;
    struct bb_reading log;
    struct bb_point old_end, new_end; /* good and bad; the reverse with --find fix */
    const char *pin_held_at;          /* the downstream's last commit with the good pin, if older */
    const char *last_green;           /* --last-green, resolved */
    struct bb_range range;
    struct bb_companion_finder *finder;
    BB_VEC(struct bb_followed_revert) followed_reverts;
    BB_VEC(struct bb_inquiry *) inquiries;
    BB_VEC(struct bb_history *) histories; /* of the downstream, to free */

    const char *tests;                    /* BISECT_TESTS, where narrowing works */
    const struct bb_trial *failing_trial; /* the failing end's last run */
    bool cannot_build;                    /* build.run fails even at the good end */
    bool outdated; /* trials that other jobs stored no longer hold on this machine */
    bool too_many; /* failures, to follow them all */
    bool out_of_time;
    double stored_build_seconds;
    double earlier_seconds; /* that earlier calls spent on the job */
    int64_t started_ms;
};

/* ends.c */

/* Resolves both ends, or takes them from `stored`, and connects to the upstream on the way. */
int bb_ends_resolve(struct bb_bisection *b, const struct bb_job_record *stored,
                    struct bb_error *err);
/* The candidate for the end that fails, and for the other. False if it cannot be tried. */
bool bb_ends_failing(const struct bb_bisection *b, struct bb_candidate *candidate);
bool bb_ends_passing(const struct bb_bisection *b, struct bb_candidate *candidate);

/* inquiry.c */

struct bb_outcomes {
    size_t present, absent;
};

/* Returns the inquiry that follows this failure already, or a new one; NULL past the limit. */
struct bb_inquiry *bb_inquiry_add(struct bb_bisection *b, const struct bb_failure *failure);
bool bb_inquiry_is_live(const struct bb_inquiry *inquiry);
/* Whether it is of a kind that is never flaky. */
bool bb_inquiry_is_steady(const struct bb_inquiry *inquiry);
/* Whether some finished trial shows it. */
bool bb_inquiry_is_seen(const struct bb_bisection *b, const struct bb_inquiry *inquiry);
enum bb_outcome bb_inquiry_outcome(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                   const struct bb_trial *trial);
/* The candidate with the tests and the runner that this inquiry's trials use. */
struct bb_candidate bb_inquiry_adapt(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                     struct bb_candidate candidate);
/* Tries the candidate until the failure shows, or has been absent `passes` times. */
int bb_inquiry_try(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                   const struct bb_candidate *candidate, size_t passes, enum bb_outcome *outcome,
                   struct bb_error *err);
/* How many passes in a row show that it is gone, given how often it strikes. */
size_t bb_inquiry_passes_needed(const struct bb_inquiry *inquiry);
/* Whether the trial is finished, counts as evidence, and is of the commit's code. */
bool bb_inquiry_tries(const struct bb_inquiry *inquiry, const struct bb_trial *trial,
                      size_t commit);
/* Drops a failure that nobody asked about and that was seen only once, unless it comes again. */
int bb_inquiry_confirm(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);
/* What the trials that count as evidence say of one commit's code. */
struct bb_outcomes bb_inquiry_tally(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                    size_t commit);
void bb_inquiry_settle(struct bb_inquiry *inquiry, enum bb_cause cause, const char *evidence,
                       const char *advice);
/* For work that the answer does not need: a fault becomes a note, and only a cancel is passed on.
 */
int bb_excuse(struct bb_bisection *b, int status, const struct bb_error *err);
BB_PRINTF(2, 3) void bb_note(struct bb_bisection *b, const char *format, ...);

/* Whether only published wheels can show it: it is a sibling's refusal to load. */
bool bb_inquiry_needs_matching_wheels(const struct bb_bisection *b,
                                      const struct bb_inquiry *inquiry);

/* priors.c */

/* The range from `old` to the new end, with --skip and the cached builds marked. */
int bb_load_upstream_range(struct bb_bisection *b, const struct bb_point *old,
                           struct bb_range *range, struct bb_error *err);
int bb_find_followed_reverts(struct bb_bisection *b, struct bb_error *err);
/* Ranks the suspects of the inquiries that have none yet. */
int bb_rank_inquiries(struct bb_bisection *b, struct bb_error *err);

/* decide.c */

struct bb_search_costs bb_costs(const struct bb_bisection *b, const struct bb_range *range);
bool bb_budget_is_spent(const struct bb_bisection *b);
size_t bb_slots(const struct bb_bisection *b);
/* Asks the search, and keeps its answer in the inquiry. */
void bb_decide(struct bb_bisection *b, struct bb_inquiry *inquiry);

/* reproduce.c */

void bb_inquire_into_log(struct bb_bisection *b);
/* Runs both ends, and makes an inquiry for each further failure of the failing one. */
int bb_reproduce(struct bb_bisection *b, struct bb_error *err);

/* unseen.c */

/* Settles a log that failed for want of a wheel. It needs no range. */
int bb_check_missing_wheel(struct bb_bisection *b, bool *settled, struct bb_error *err);
/* Finds out why the failing end does not show a failure of the log. */
int bb_explain_unseen(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* hunt.c: searches until every live inquiry has a verdict. */
int bb_hunt(struct bb_bisection *b, struct bb_error *err);

/* runners.c */

/* Tries the candidate on each runner that has not run it. */
int bb_runners_try_each(struct bb_bisection *b, const struct bb_candidate *candidate,
                        struct bb_error *err);
/* Looks for two runners that contradict each other. */
int bb_runners_compare(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* siblings.c */

/* Whether a build's trial failed because a published sibling does not load beside it. */
bool bb_siblings_clash(const struct bb_bisection *b, const struct bb_trial *trial);
/* The siblings that took the place of those that clashed with this candidate's build, or NULL. */
const char *bb_siblings_chosen(const struct bb_bisection *b, const struct bb_candidate *candidate);
int bb_siblings_retry(struct bb_bisection *b, struct bb_error *err);

/* vetting.c: may withdraw a culprit, settle its inquiry, or find the job `outdated`. */
int bb_vet_culprit(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* before.c */

/* Settles two wheels of one commit, of which only the newer fails. */
int bb_check_same_commit(struct bb_bisection *b, struct bb_error *err);
/* Settles or drops a failure that the old end shows too, or gives it another range. */
int bb_examine_before(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* onward.c */

int bb_find_newest_passing(struct bb_bisection *b, struct bb_error *err);
/* Adds an inquiry for each failure met on the way that was not seen to go away. */
int bb_discover(struct bb_bisection *b, bool *found, struct bb_error *err);

/* findings.c: from an inquiry's decision to its finding. Runs nothing. */
int bb_finding_make(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* story.c: the culprit's reverts, fix, companions and proof. */
int bb_story_tell(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err);

/* advice.c */

const char *bb_advice_for_change(const struct bb_bisection *b, const struct bb_inquiry *inquiry);
/* What drifted since the baseline, as a sentence to append; "" if nothing did. */
const char *bb_advice_drift(const struct bb_bisection *b);
/* The command that repeats this job. */
const char *bb_reproduce_command(const struct bb_bisection *b);

/* summary.c */

/* Fills the report from the inquiries' findings as they stand, and stores it. */
int bb_summarize(struct bb_bisection *b, enum bb_status status, struct bb_error *err);
/* First makes each open inquiry's finding from the trials so far. */
int bb_summarize_so_far(struct bb_bisection *b, enum bb_status status, struct bb_error *err);
/* Tells the caller what is known, before something slow begins. */
int bb_report_progress(struct bb_bisection *b, struct bb_error *err);
/* The status that the findings amount to. */
enum bb_status bb_final_status(const struct bb_bisection *b);
