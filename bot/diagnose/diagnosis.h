/* What one call of bb_diagnose works out. Each call reasons from the start again:
 *
 *   diagnose.c        rounds, and the plan
 *   breaks.c          which breaks there are to follow
 *   evidence.c        what the trials say of a break, and asking for more
 *   contradictions.c  trials that disagree
 *   failing_end.c     whether the break shows here; not_reproduced.c, if it does not
 *   packages.c        which of the components that moved is at fault
 *   dependency.c      that package's releases, then its commits; upstream.c, the upstream's
 *   axis.c            the search along one component's revisions
 *   boundary.c        from that search's verdict to a proven finding
 *   culprit.c         the two sides that prove a commit; range.c, a range; packaging.c, a wheel
 *   findings.c        what the finding says
 *   proof.c           the experiment that proves it
 *   good_end_fails.c  what else is to blame, if the good end shows the break too
 *   fix_and_revert.c  whether a culprit is still live, and what mends it later
 *
 * A function that needs a trial or a fact that the case lacks asks for it, and returns at once with
 * `false` or with a value named WAITING. */
#pragma once

#include "bisectbot/diagnose/diagnose.h"

/* The failures of one test that are raised at one place, whatever their wording. */
struct bb_break {
    struct bb_failure failure;
    bool logged;   /* the CI log holds it */
    bool required; /* the report must account for it, even if no commit is to blame */

    const char *tests;    /* BISECT_TESTS for its trials */
    const char *runner;   /* the only one that counts, where runners disagree */
    bool builds_only;     /* published wheels do not show it */
    struct bb_texts held; /* packages whose own breaks would hide it, and so stay as they were */

    /* By trial. One counts if it belongs to this round, and ran the right tests and runner. */
    enum bb_outcome *outcomes;
    bool *counts;
    bool flaky;  /* it came and went on one candidate */
    double rate; /* on the candidates that showed it */

    struct bb_findings findings; /* as they stand; none if it is no part of this roll's story */
    struct bb_suspects suspects;
    BB_VEC(struct bb_experiment) wanted;
    BB_VEC(struct bb_revision) prefetch;
    size_t commits_left;
    struct bb_cost expected;
};

struct bb_diagnosis {
    struct bb_arena *arena;
    struct bb_arena *scratch; /* emptied after each break */
    const struct bb_case *facts;
    struct bb_plan *plan;
    struct bb_round round, next_round; /* they differ once a contradiction is found */
    BB_VEC(struct bb_break *) breaks;
    bool too_many_breaks;
    const char *narrowed;     /* BISECT_TESTS for the breaks that it shows */
    bool *needed, *pointless; /* by pending trial */
    bool optional;            /* the verdict does not need what is being asked for */
};

/* One search: the axis that it runs along, and what it holds fixed. */
struct bb_scope {
    const struct bb_axis *axis;
    struct bb_candidate rest;
    const char *reverted; /* on every revision */
    bool patch_is_overlay;
    bool find_fix;
    bool avoids_builds;
};

enum bb_searched {
    BB_SEARCH_WAITING,
    BB_SEARCH_DONE,         /* the finding has a cause, or a range */
    BB_SEARCH_FAILS_BEFORE, /* the break is no change along this axis */
    BB_SEARCH_GONE,         /* the end that should fail does not */
};

#define BB_THE_UPSTREAM ((struct bb_component){BB_UPSTREAM, NULL})

/* evidence.c */

struct bb_tally {
    size_t present, absent, unknown;
    const struct bb_trial *last, *failing, *passing; /* the latest of each */
};

enum bb_seen {
    BB_SEEN_WAITING,
    BB_SEEN_PRESENT,
    BB_SEEN_ABSENT,
    BB_SEEN_UNKNOWN,
};

/* Fills in the break's `outcomes`, `counts`, `flaky` and `rate`. */
void bb_weigh_trials(struct bb_diagnosis *d, struct bb_break *b);
/* The break as this trial shows it, or NULL. */
const struct bb_failure *bb_shown_in(const struct bb_trial *trial,
                                     const struct bb_failure *failure);
struct bb_tally bb_tally(const struct bb_diagnosis *d, const struct bb_break *b,
                         const struct bb_candidate *candidate);
/* Tries the candidate until the break shows, or has been absent too often for luck. */
enum bb_seen bb_try_candidate(struct bb_diagnosis *d, struct bb_break *b,
                              const struct bb_candidate *candidate);
/* How many passes in a row show that the break is gone, given how often it strikes. */
size_t bb_passes_needed(const struct bb_diagnosis *d, const struct bb_break *b);
/* Whether it is of a kind that is never flaky. */
bool bb_is_steady(const struct bb_break *b);

/* Asks for one more trial of the candidate with the break's tests and runner, and returns false. */
bool bb_want(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate candidate);
/* The same, with the tests and the runner that the candidate has. */
bool bb_want_as_is(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate candidate);
/* This round's finished trial of exactly this candidate. Asks for it if there is none. */
const struct bb_trial *bb_run_once(struct bb_diagnosis *d, struct bb_break *b,
                                   struct bb_candidate candidate);
bool bb_needs_build(const struct bb_diagnosis *d, const struct bb_candidate *candidate);
/* NULL until it is answered. */
const struct bb_answer *bb_ask(struct bb_diagnosis *d, struct bb_question question);

/* Adds a statement with its arguments, which are texts. */
#define bb_say(d, statements, ...)                                                                 \
    bb_statements_add((d)->arena, statements, __VA_ARGS__, BB_NO_MORE_ARGS)
#define bb_note(d, ...) bb_say(d, &(d)->plan->notes, __VA_ARGS__)
const char *bb_number(const struct bb_diagnosis *d, size_t number);
const char *bb_short(const struct bb_diagnosis *d, const char *commit);
const char *bb_name(const struct bb_diagnosis *d, const struct bb_candidate *candidate);

/* The trial's code, to be run in any way. */
struct bb_candidate bb_code_of(const struct bb_trial *trial);
/* Adds an empty finding to the break. The pointer lasts as long as the plan. */
struct bb_finding *bb_add_finding(struct bb_diagnosis *d, struct bb_break *b, enum bb_cause cause);
/* Empties the finding, and gives it another cause. */
void bb_restate(const struct bb_break *b, struct bb_finding *finding, enum bb_cause cause);

/* breaks.c */

/* Lists the log's breaks and those of the failing end. `first` stands for all until they are known.
 */
bool bb_list_breaks(struct bb_diagnosis *d, struct bb_break *first);
/* Once those are explained: finds the wheel that passes everything, and the breaks that other
 * trials met and that were not seen to go away. */
bool bb_list_other_breaks(struct bb_diagnosis *d, struct bb_break *first);

/* contradictions.c */

/* False if the trials disagree, and another round or more trials must settle that. */
bool bb_check_contradictions(struct bb_diagnosis *d, struct bb_break *b);
/* Starts another round. False if there have been too many. */
bool bb_start_over(struct bb_diagnosis *d, unsigned distrust);
/* For a finding that its own proof refutes: starts over, which is BB_SEARCH_WAITING, or
 * else leaves it undecided. */
enum bb_searched bb_withdraw(struct bb_diagnosis *d, struct bb_break *b, unsigned distrust,
                             struct bb_finding *finding);

/* failing_end.c */

/* The whole roll at the end that fails, or at the other. False if that end cannot be tried. */
bool bb_end_candidate(struct bb_diagnosis *d, const struct bb_break *b, bool failing,
                      struct bb_candidate *candidate);
/* Whether there is time for another run of a failing end that has not shown the failure. */
bool bb_is_patient(const struct bb_diagnosis *d, size_t runs);
/* Follows one break to its findings. */
bool bb_follow(struct bb_diagnosis *d, struct bb_break *b);

/* not_reproduced.c */

void bb_explain_missing_wheel(struct bb_diagnosis *d, struct bb_break *b);
/* Either adds a finding, or sets `builds_only`. */
bool bb_explain_unseen(struct bb_diagnosis *d, struct bb_break *b, const struct bb_candidate *bad);
/* What changed between the two logs. `failing`, if given, clears what it has at the old version. */
void bb_say_drift(struct bb_diagnosis *d, const struct bb_candidate *failing,
                  struct bb_finding *finding);

/* axis.c */

struct bb_boundary {
    struct bb_finding *finding;  /* the caller's; it is kept up to date while the search goes on */
    size_t commit;               /* the culprit, or BB_NO_COMMIT */
    struct bb_end older, newer;  /* the nearest wheels that were tried on either side of it */
    struct bb_candidate failing; /* the proof's side, or what fails before the range */
};

/* A search under way. All of it but the scope is in the scratch arena. */
struct bb_axis_search {
    struct bb_diagnosis *d;
    struct bb_break *b;
    const struct bb_scope *scope;
    const struct bb_answer *ranking;
    struct bb_search search;
    size_t *trials; /* for each observation, its place in the case */
    struct bb_decision decision;
    const struct bb_trial *unbuildable; /* a build of the old end, if no commit builds */
};

enum bb_searched bb_search_axis(struct bb_diagnosis *d, struct bb_break *b,
                                const struct bb_scope *scope, struct bb_boundary *boundary);
struct bb_candidate bb_candidate_at(struct bb_diagnosis *d, const struct bb_break *b,
                                    const struct bb_scope *scope, struct bb_probe probe);
/* A wheel where there is one, or else the commit in the usual way. False if it cannot be tried. */
bool bb_cheapest_at(struct bb_diagnosis *d, const struct bb_break *b, const struct bb_scope *scope,
                    size_t commit, struct bb_candidate *candidate);
/* The probe that a trial was, if it lies in the scope. */
bool bb_probe_of(const struct bb_scope *scope, const struct bb_candidate *candidate,
                 struct bb_probe *probe);
/* Whether the trial failed for the way that its candidate was made, and another way takes over. */
bool bb_is_superseded(const struct bb_diagnosis *d, const struct bb_break *b, size_t trial);
struct bb_search_costs bb_costs(const struct bb_diagnosis *d, const struct bb_axis *axis);
struct bb_end bb_axis_end(const struct bb_axis *axis, size_t commit);
/* By commit: whether it is `commit` or descends from it. */
const bool *bb_descendants(struct bb_arena *arena, const struct bb_axis *axis, size_t commit);
/* Whether the commit changes overlay files and nothing else. */
bool bb_is_overlay_change(const struct bb_diagnosis *d, const struct bb_break *b,
                          const struct bb_axis *axis, size_t commit);

/* boundary.c */

/* Proves the search's verdict, or tries what may spare its next build. `*go_on` says that the
 * search's own next trials are wanted. */
enum bb_searched bb_conclude(struct bb_axis_search *s, struct bb_boundary *boundary, bool *go_on);

/* culprit.c */

/* Proves the commit against its first parent. BB_SEARCH_GONE means that this cannot be done. */
enum bb_searched bb_prove_culprit(struct bb_axis_search *s, size_t commit,
                                  struct bb_boundary *boundary);
/* Runs that proof ahead of the verdict if it takes no build, since its runs serve the search too.
 */
bool bb_prove_early(struct bb_axis_search *s, size_t commit);
/* Looks for a commit that its patch alone convicts. BB_SEARCH_GONE means that there is none. */
enum bb_searched bb_prove_by_patch(struct bb_axis_search *s, struct bb_boundary *boundary);
/* The claims by which the search took its trials at a commit to stand for this candidate. */
unsigned bb_claims_behind(const struct bb_axis_search *s, size_t commit,
                          const struct bb_candidate *candidate);

/* range.c */

/* Whether a sibling refuses to load. That is about the pair, and neither can be blamed alone. */
bool bb_is_mismatch(const struct bb_axis_search *s);
/* BB_SEARCH_GONE means that no commit remains. */
enum bb_searched bb_prove_range(struct bb_axis_search *s, struct bb_boundary *boundary);

/* packaging.c */

/* Compares a commit's wheel with its build. BB_SEARCH_GONE means that this cannot be done. */
enum bb_searched bb_prove_packaging(struct bb_axis_search *s, size_t commit, bool wheel_fails,
                                    struct bb_boundary *boundary);

/* findings.c: what a finding says of a search */

enum bb_side {
    BB_OLDER,
    BB_NEWER,
};

enum bb_among {
    BB_AMONG_WHEELS,
    BB_AMONG_WHOLE, /* no overlays */
    BB_AMONG_EVIDENCE,
};

/* Whether the observation is evidence, and has the outcome that belongs on this side. */
bool bb_lies_on(const struct bb_axis_search *s, size_t observation, enum bb_side side);
/* The nearest trials that lie before the commit `first` and after `last`. Each may be NULL. */
void bb_trials_around(const struct bb_axis_search *s, size_t first, size_t last,
                      enum bb_among among, const struct bb_trial *sides[2]);
/* The commits that remain. */
bool bb_state_range(struct bb_axis_search *s, struct bb_boundary *boundary);
bool bb_state_culprit(struct bb_axis_search *s, size_t commit, enum bb_method method,
                      struct bb_boundary *boundary);
/* Tries the wheels on either side of these commits, names them, and draws the timeline. */
bool bb_state_wheels(struct bb_axis_search *s, size_t first, size_t last,
                     struct bb_boundary *boundary);

/* proof.c */

enum bb_proved {
    BB_PROVED_WAITING,
    BB_PROVED,
    BB_REFUTED_NEVER_FAILS, /* the side that should fail */
    BB_REFUTED_BOTH_FAIL,
    BB_PROOF_BLOCKED, /* a side cannot be tested */
};

/* Runs the two in turn, from a clean start and on one runner. With `alone`, no search stands behind
 * the proof, and it runs until chance is ruled out. If it holds, it goes into the finding. */
enum bb_proved bb_prove(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate failing,
                        struct bb_candidate passing, bool alone, struct bb_finding *finding);
/* The same for two sides of a boundary, the older first. */
enum bb_proved bb_prove_sides(struct bb_axis_search *s, const struct bb_candidate sides[2],
                              bool alone, struct bb_finding *finding);
/* Makes two builds from kept folders fit for a proof, by building again where need be. */
bool bb_vouch_for_builds(struct bb_diagnosis *d, struct bb_break *b, struct bb_component component,
                         struct bb_candidate sides[2]);
/* The candidate with a clean build of its own in place of each build. */
struct bb_candidate bb_rebuilt(struct bb_diagnosis *d, struct bb_candidate candidate);

/* packages.c */

/* The candidate with these packages as they were before the roll, or with NULL all of them. */
struct bb_candidate bb_hold_back(struct bb_diagnosis *d, struct bb_candidate candidate,
                                 const struct bb_texts *packages);
/* Finds which of the components that moved are at fault, and where. */
bool bb_blame_roll(struct bb_diagnosis *d, struct bb_break *b);
/* Blames a package that differs between two trials only because it follows the upstream.
 * BB_SEARCH_GONE means that none is at fault. */
enum bb_searched bb_blame_followers(struct bb_diagnosis *d, struct bb_break *b,
                                    const struct bb_trial *passing, const struct bb_trial *failing,
                                    struct bb_finding *finding);

/* The candidate with the packages that followed the upstream in `trial`, where `other` differs. */
struct bb_candidate bb_with_followers(struct bb_diagnosis *d, struct bb_candidate candidate,
                                      const struct bb_trial *trial, const struct bb_trial *other);

/* dependency.c */

/* Finds the release of a package that is at fault beside `rest`, and then its commit. */
enum bb_searched bb_blame_package(struct bb_diagnosis *d, struct bb_break *b,
                                  const struct bb_move *move, struct bb_candidate rest,
                                  struct bb_finding *finding);

/* upstream.c */

/* Searches the upstream with the rest of the roll held fixed. */
bool bb_blame_upstream(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate rest);
/* One such search, and what follows from its culprit. */
enum bb_searched bb_search_upstream(struct bb_diagnosis *d, struct bb_break *b,
                                    struct bb_scope scope, struct bb_boundary *boundary);

/* good_end_fails.c */

/* `good` shows the break. `scope` is the upstream's, or NULL. */
bool bb_explain_good_end(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                         const struct bb_candidate *good, struct bb_finding *finding);

/* fix_and_revert.c */

/* Adds what goes with a finding on the upstream's commits, and its advice. */
bool bb_follow_up(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                  const struct bb_boundary *boundary);
/* Looks for a release after `bad` in which the break is gone. */
bool bb_find_later_release(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate rest,
                           struct bb_component component, const char *bad,
                           struct bb_finding *finding);
