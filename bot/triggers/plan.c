/* Turns a run, a pull request or a command into the options of a bisection. */
#include "context.h"

#include "bisectbot/log/reader.h"
#include "bisectbot/pin/pins.h"

enum {
    LOGS_MAX = 20
};

static int fetch(struct bb_trigger_context *ctx, const char *ref, const char **commit,
                 struct bb_error *err)
{
    if (bb_mirror_resolve(ctx->arena, ctx->mirror, ref, commit, err) < 0)
        return -1;
    return *commit ? 0 : bb_fail_usage(err, "%s no longer has %s", ctx->repo, ref);
}

/* Where the head left the branch that it is meant for; the head itself if it is on that branch. */
static int find_base(struct bb_trigger_context *ctx, const char **base, struct bb_error *err)
{
    const char *branch = ctx->plan.pull.base_branch, *tip = bb_mirror_tip(ctx->mirror);
    if (branch && fetch(ctx, bb_text_format(ctx->arena, "refs/heads/%s", branch), &tip, err) < 0)
        return -1;
    return bb_repo_merge_base(ctx->arena, bb_mirror_repo(ctx->mirror), ctx->plan.head, tip, base,
                              err);
}

static void take_end(struct bb_trigger_context *ctx, const struct bb_pin *pin, const char *commit,
                     const char **end, const char **source)
{
    *end = bb_pin_name(pin);
    *source = bb_text_format(ctx->arena, "the pin in %s at %.7s", bb_pin_file(pin), commit);
}

/* The first variant that fits any of the jobs. A job that only sums up the others fits none. */
static const struct bb_config *variant_of_jobs(const struct bb_config *file,
                                               const struct bb_ci_run_jobs *jobs)
{
    BB_EACH (const struct bb_variant, variant, &file->variants)
        BB_EACH (const struct bb_ci_run_job, job, jobs)
            if (bb_config_for_job(file, job->name) == variant->config)
                return variant->config;
    return file;
}

/* One variant's trials cannot reproduce another's failures, so only its own jobs' logs are read. */
static int choose_variant(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    const struct bb_config *file = &ctx->file_config, *config = file;
    struct bb_ci_run_jobs failed = {0};
    if (plan->run.id) {
        if (bb_find_failed_jobs(ctx, &plan->run, err) < 0)
            return -1;
        failed = ctx->failed.watched;
    }
    if (!plan->asked.variant)
        config = variant_of_jobs(file, &failed);
    else if (bb_config_choose_variant(ctx->arena, plan->asked.variant, &config, err) < 0)
        return -1;
    bb_downstream_configure(ctx, config);
    plan->jobs = (struct bb_ci_run_jobs){0};
    BB_EACH (const struct bb_ci_run_job, job, &failed)
        if (bb_config_for_job(file, job->name) == config)
            BB_PUSH(ctx->arena, &plan->jobs, *job);
    if (!plan->jobs.len)
        plan->jobs = failed;
    plan->jobs.len = BB_MIN(plan->jobs.len, LOGS_MAX);
    return 0;
}

int bb_plan_head(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    struct bb_bisect_options *options = &plan->options;
    const char *head = plan->run.id ? plan->run.head_commit : plan->pull.head_commit, *base = NULL;
    struct bb_pin before = {0}, after = {0};
    *options = (struct bb_bisect_options){.trusted_only = true, .github = ctx->repo};
    ctx->base.repo = ctx->repo;
    ctx->base.branch = plan->run.id ? plan->run.head_branch : plan->pull.head_branch;
    if (choose_variant(ctx, err) < 0 ||
        fetch(ctx, head ? head : bb_mirror_tip(ctx->mirror), &plan->head, err) < 0 ||
        find_base(ctx, &base, err) < 0 || bb_downstream_prepare(ctx, err) < 0 ||
        bb_pins_read(ctx->arena, &ctx->base, plan->head, &after, err) < 0 ||
        (base && bb_pins_read(ctx->arena, &ctx->base, base, &before, err) < 0))
        return -1;
    plan->moves_packages = false;
    if (base && bb_plan_find_update(ctx, base, err) < 0)
        return -1;
    if (plan->moves_packages)
        options->last_green = base;
    plan->moves_pin = bb_pin_name(&before) && bb_pin_name(&after) && !bb_pin_equal(&before, &after);
    if (plan->moves_pin) {
        take_end(ctx, &before, base, &options->good, &options->good_source);
        take_end(ctx, &after, plan->head, &options->bad, &options->bad_source);
    }
    return 0;
}

/* Left alone, the search would take the index from the pin file of the commit under test. */
static int settle_indexes(struct bb_trigger_context *ctx, const struct bb_pin *pin,
                          struct bb_error *err)
{
    struct bb_texts *indexes = &ctx->config.wheels.indexes;
    struct bb_pin trusted;
    if (indexes->len || !ctx->config.wheels.package)
        return 0;
    if (bb_pins_read(ctx->arena, &ctx->base, bb_mirror_tip(ctx->mirror), &trusted, err) < 0)
        return -1;
    bool same = pin->values.indexes.len == trusted.values.indexes.len;
    for (size_t i = 0; i < pin->values.indexes.len; i++)
        same &= bb_texts_contain(&trusted.values.indexes, pin->values.indexes.items[i]);
    if (same)
        return 0;
    bb_fail_usage(err, "the pin at %.7s names another package index than the one on %s",
                  ctx->plan.head, bb_mirror_branch(ctx->mirror));
    return bb_error_hint(err, "set wheels.index on %s", bb_mirror_branch(ctx->mirror));
}

static bool feed(void *reader, const char *data, size_t len)
{
    bb_reader_feed(reader, data, len);
    return true;
}

static int good_from_baseline(struct bb_trigger_context *ctx, const struct bb_ci_run *green,
                              struct bb_error *err)
{
    struct bb_bisect_options *options = &ctx->plan.options;
    const char *package = ctx->config.wheels.package, *upstream = ctx->config.upstream.github;
    struct bb_reading reading;
    struct bb_reader *reader = bb_reader_new(NULL, err);
    if (!reader)
        return -1;
    int status = bb_file_stream(options->baseline, feed, reader, err);
    bb_reader_finish(reader, ctx->arena, &reading);
    bb_reader_free(reader);
    if (package)
        options->good = bb_mentions_find(&reading.versions, package);
    if (package && !options->good)
        options->good = bb_mentions_find(&reading.commits, package);
    if (upstream && !options->good)
        options->good = bb_mentions_find(&reading.commits, bb_path_name(upstream));
    if (options->good)
        options->good_source =
            bb_text_format(ctx->arena, "the log of the last green run, %lld", (long long)green->id);
    return status;
}

/* The same jobs as those that failed, when they last passed. */
static int fetch_baseline(struct bb_trigger_context *ctx, const struct bb_ci_run *green,
                          const struct bb_ci_run_jobs *failed, struct bb_error *err)
{
    struct bb_ci_run_jobs all, same = {0};
    struct bb_texts names = {0};
    if (bb_github_run_jobs(ctx->arena, ctx->github, ctx->repo, green, &all, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run_job, job, failed)
        bb_texts_add(ctx->arena, &names, job->name);
    BB_EACH (const struct bb_ci_run_job, job, &all)
        if (same.len < failed->len && bb_texts_contain(&names, job->name) &&
            bb_text_equal(job->conclusion, "success"))
            BB_PUSH(ctx->arena, &same, *job);
    return bb_logs_of_jobs(ctx, &same, "green.log", &ctx->plan.options.baseline, err);
}

/* Its code is run, so it counts only in the history of the commit that is being tested anyway. */
static int set_last_green(struct bb_trigger_context *ctx, const char *ref, struct bb_error *err)
{
    struct bb_repo *repo = bb_mirror_repo(ctx->mirror);
    const char *commit = NULL;
    bool is_ancestor = false;
    if (bb_repo_resolve(ctx->arena, repo, ref, &commit, err) < 0 ||
        (commit && bb_repo_is_ancestor(repo, commit, ctx->plan.head, &is_ancestor, err) < 0))
        return -1;
    ctx->plan.options.last_green = is_ancestor ? commit : NULL;
    return 0;
}

static int use_last_green(struct bb_trigger_context *ctx, const struct bb_ci_run_jobs *failed,
                          bool pinned, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    struct bb_ci_run green;
    if (bb_plan_last_green(ctx, &green, err) < 0)
        return -1;
    if (!green.id)
        return 0;
    if (fetch_baseline(ctx, &green, failed, err) < 0 ||
        (!plan->moves_packages && set_last_green(ctx, green.head_commit, err) < 0))
        return -1;
    return !pinned && plan->options.baseline ? good_from_baseline(ctx, &green, err) : 0;
}

static int use_run(struct bb_trigger_context *ctx, bool pinned, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    if (bb_logs_of_jobs(ctx, &plan->jobs, "failed.log", &plan->options.log, err) < 0)
        return -1;
    if (!plan->options.log)
        bb_texts_add(ctx->arena, &plan->remarks,
                     ctx->failed.all.len && !plan->jobs.len
                         ? "No failed job of the run is one of github.jobs, so no log was read."
                         : "The run's logs have expired, so the failure is the one seen when "
                           "the tests were run again.");
    if (ctx->config.variant && plan->jobs.len)
        bb_texts_add(ctx->arena, &plan->remarks,
                     bb_text_format(ctx->arena,
                                    "The job `%s` was bisected with the variant `%s`.%s",
                                    plan->jobs.items[0].name, ctx->config.variant,
                                    plan->jobs.len < ctx->failed.watched.len
                                        ? " Other jobs failed too, and their logs were not read."
                                        : ""));
    return use_last_green(ctx, &plan->jobs, pinned, err);
}

static int use_asked_last_green(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    if (set_last_green(ctx, plan->asked.last_green, err) < 0)
        return -1;
    if (plan->options.last_green)
        return 0;
    bb_fail_usage(err, "%s is not in the history of %.7s", plan->asked.last_green, plan->head);
    return bb_error_hint(err, "give last-green= an earlier commit of %s", ctx->repo);
}

static void use_command(struct bb_roll_plan *plan)
{
    static const char source[] = "the command";
    struct bb_bisect_options *options = &plan->options;
    if (plan->asked.good) {
        options->good = plan->asked.good;
        options->good_source = source;
    }
    if (plan->asked.bad) {
        options->bad = plan->asked.bad;
        options->bad_source = source;
    }
    options->tests = plan->asked.tests;
    options->skip = plan->asked.skip;
    options->find_fix = plan->asked.find_fix;
    options->prove = plan->asked.prove;
}

int bb_plan_complete(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    struct bb_pin pin;
    if (bb_pins_read(ctx->arena, &ctx->base, plan->head, &pin, err) < 0 ||
        settle_indexes(ctx, &pin, err) < 0 ||
        (plan->run.id && use_run(ctx, bb_pin_name(&pin) != NULL, err) < 0) ||
        (plan->asked.log && bb_logs_from_url(ctx, plan->asked.log, &plan->options.log, err) < 0) ||
        (plan->asked.last_green && use_asked_last_green(ctx, err) < 0))
        return -1;
    use_command(plan);
    bool has_upstream = ctx->config.upstream.repo || ctx->config.wheels.package;
    if (!has_upstream || plan->moves_packages || plan->options.good || bb_pin_name(&pin))
        return 0;
    bb_fail_usage(err, "nothing says which upstream last worked");
    bb_error_cause(err, "there is no pin, and no log of a green run names a version");
    return bb_error_hint(err, "comment `/bisect good=REF`, or set pin.file");
}
