#include "bisectbot/app/try.h"

#include "bisection.h"

static int choose_candidate(struct bb_bisection *b, const struct bb_try_options *options,
                            struct bb_candidate *candidate, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_project *upstream = job->upstream;
    const char *ref = options->ref ? options->ref : bb_pin_name(&job->pin);
    struct bb_end end;
    if (!upstream->component.name)
        return options->ref
                   ? bb_fail_usage(err, "the configuration has no upstream that '%s' could name",
                                   ref)
                   : 0;
    if (bb_end_resolve(b, ref, &end, err) < 0)
        return -1;
    struct bb_revision revision = {
        .component = upstream->component, .commit = end.commit, .version = end.version};
    if (!end.published || options->build) {
        revision.version = NULL;
        revision.from = bb_project_unpublished(upstream);
    }
    if (revision.from == BB_FROM_WHEEL && !revision.version) {
        bb_fail_usage(err, "%s cannot be tried without a build",
                      end.version ? end.version : end.commit);
        return bb_error_hint(err, "set build.run, or name a version that is published");
    }
    *candidate = bb_candidate_with(job->arena, *candidate, revision);
    return 0;
}

static int run(struct bb_bisection *b, const struct bb_try_options *options,
               struct bb_try_outcome *outcome, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_candidate candidate = {0};
    const struct bb_trial *trial = NULL;
    struct bb_commit commit = {0};
    job->fresh = true;
    if (bb_job_prepare(job, &(struct bb_texts){0}, 0, err) < 0 ||
        choose_candidate(b, options, &candidate, err) < 0 ||
        bb_trials_run(job, &candidate, &trial, err) < 0 ||
        (trial->commit &&
         bb_repo_commit(job->arena, job->upstream->repo, trial->commit, &commit, err) < 0))
        return -1;
    *outcome = (struct bb_try_outcome){
        .candidate = trial->name,
        .commit = commit.id,
        .parent = commit.parents.len ? commit.parents.items[0] : NULL,
        .step = trial->result.step,
        .ending = trial->result.ending,
        .reason = bb_trial_passed(trial) ? NULL : bb_trial_reason(trial),
        .seconds = trial->result.seconds,
        .build_seconds = trial->build_seconds,
    };
    return 0;
}

int bb_try(struct bb_arena *arena, const struct bb_context *context,
           const struct bb_try_options *options, struct bb_try_outcome *outcome,
           struct bb_error *err)
{
    struct bb_bisection b = {.options = &(struct bb_bisect_options){0}};
    int status = bb_job_open(&b.job, arena, context, err) < 0 ? -1 : run(&b, options, outcome, err);
    bb_job_close(&b.job);
    return status;
}
