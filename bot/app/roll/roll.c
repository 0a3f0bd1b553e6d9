#include "bisectbot/app/roll.h"

#include "bisectbot/app/gc.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/pin/relock.h"
#include "bisectbot/trial/trials.h"
#include "bisectbot/wheel/version.h"
#include "roller.h"

#include <sys/stat.h>
#include <unistd.h>

/* A copy, since the catalog and the mirror close before the result is read. */
static struct bb_end copy_end(struct bb_arena *arena, const char *commit, const char *version)
{
    return (struct bb_end){.commit = bb_text_copy(arena, commit),
                           .version = bb_text_copy(arena, version)};
}

static int check_config(const struct bb_roller *roller, struct bb_error *err)
{
    const struct bb_config *config = roller->job.config;
    const struct bb_roll_options *options = roller->options;
    if (roller->moves_all && (options->to || options->from_source || options->export_dir)) {
        bb_fail_usage(err, "--to, --from-source and --export are only for a roll of the upstream");
        return bb_error_hint(err, options->all ? "leave out --all"
                                               : "configure `upstream` or wheels.package");
    }
    if (!roller->moves_all && !bb_pin_name(&roller->job.pin)) {
        bb_fail_usage(err, "there is no pin to roll");
        return bb_error_hint(err, "name the file that pins the upstream in pin.file");
    }
    if (roller->job.pin.digest_file && !config->roll.update && !roller->relocks) {
        bb_fail_usage(err, "%s holds a digest beside the pin, which a new pin would not match",
                      roller->job.pin.digest_file);
        return bb_error_hint(err, "set roll.update to a command that renews it");
    }
    if (!options->dry_run && config->workflows.alone && config->roll.update) {
        bb_fail_usage(err, "roll.update cannot run in a workflow");
        return bb_error_hint(err, "add a local, SSH or Slurm runner to `runners`");
    }
    if (!options->dry_run && !config->test.run && !config->workflows.alone) {
        bb_fail_usage(err, "a roll is tested first, and there is no test.run");
        return bb_error_hint(err, "add it to %s", config->path);
    }
    if (options->from_source && !config->build.run) {
        bb_fail_usage(err, "--from-source needs build.run");
        return bb_error_hint(err, "add it to %s", config->path);
    }
    return 0;
}

/* A pull request moves the committed pin, whatever an earlier roll has left in the work tree. */
static int plan(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_roll *roll = roller->roll;
    struct bb_pin pin = job->pin;
    if (roller->options->pull_request &&
        bb_pins_read(job->arena, job->context, "HEAD", &pin, err) < 0)
        return -1;
    if (!bb_pin_name(&pin))
        return bb_fail_usage(err, "--pr needs the pin to be committed");
    roll->package = job->upstream->component.name;
    BB_EACH (const char *, conflict, &pin.values.conflicts)
        BB_PUSH(job->arena, &roll->notes, *conflict);
    roller->route = (struct bb_route){.job = job, .notes = &roll->notes};
    if (bb_project_connect(job->upstream, err) < 0 ||
        bb_route_plan(&roller->route, &pin, err) < 0 ||
        bb_route_end(&roller->route, roller->options->to, &roller->newest, err) < 0)
        return -1;
    roll->from = copy_end(job->arena, roller->route.from.commit, roller->route.from.version);
    if (roller->newest.reachable)
        roll->newest =
            copy_end(job->arena, roller->newest.target.commit, roller->newest.target.version);
    return 0;
}

/* Chooses the stop if it passes. */
static int try_stop(struct bb_roller *roller, const struct bb_stop *stop, bool *passed,
                    struct bb_error *err)
{
    const struct bb_trial *trial = NULL;
    struct bb_candidate candidate =
        bb_candidate_with(roller->job.arena, (struct bb_candidate){0}, stop->revision);
    if (bb_trials_run(&roller->job, &candidate, &trial, err) < 0)
        return -1;
    *passed = bb_trial_passed(trial);
    if (*passed) {
        roller->chosen = *stop;
        roller->proof = trial;
        roller->files = bb_trial_files(trial);
    }
    return 0;
}

int bb_roller_bisect(struct bb_roller *roller, const struct bb_context *context,
                     struct bb_bisect_options options, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_report *report = BB_NEW(job->arena, struct bb_report);
    options.exclude = roller->options->exclude;
    options.jobs = roller->options->jobs;
    options.github = roller->forge.repo;
    bb_pool_vacate(job->pool);
    roller->roll->report = NULL;
    if (bb_bisect(job->arena, context, &options, report, err) == 0)
        roller->roll->report = report;
    else if (err->kind != BB_ERROR_CANCELLED)
        BB_PUSH(job->arena, &roller->roll->notes,
                bb_text_format(job->arena, "cannot bisect: %s", bb_error_line(job->arena, err)));
    return bb_loop_check(job->context->loop, err);
}

static int bisect(struct bb_roller *roller, struct bb_error *err)
{
    const struct bb_revision *newest = &roller->newest.revision;
    struct bb_bisect_options ends = {
        .good = roller->route.pinned,
        .good_source = "the pin",
        .bad = newest->version ? newest->version : newest->commit,
        .bad_source = roller->options->to ? "--to" : "the newest",
    };
    return bb_roller_bisect(roller, roller->job.context, ends, err);
}

bool bb_roller_blames_chance(const struct bb_report *report)
{
    if (!report || (report->status != BB_STATUS_NOTHING_FAILS && !report->findings.len))
        return false;
    BB_EACH (const struct bb_finding, finding, &report->findings)
        if (finding->cause != BB_CAUSE_FLAKY_TEST && finding->cause != BB_CAUSE_INFRASTRUCTURE &&
            finding->cause != BB_CAUSE_NOT_REPRODUCED)
            return false;
    return true;
}

/* How many of the route's versions are older than this one. */
static size_t place_of(const struct bb_route *route, const char *version)
{
    size_t place = 0;
    while (place < route->versions.len &&
           bb_version_compare(route->versions.items[place], version) < 0)
        place++;
    return place;
}

/* The upstream's culprit or, without one, the oldest commit that may be; or NULL. */
static const char *first_suspect(const struct bb_finding *finding)
{
    if (finding->cause != BB_CAUSE_UPSTREAM_COMMIT)
        return NULL;
    if (finding->culprit.commit || !finding->candidates.len)
        return finding->culprit.commit;
    return finding->candidates.items[0].commit;
}

/* A failure that comes and goes could pass one trial, so nothing that holds a culprit is tried. */
static int holds_culprit(const struct bb_roller *roller, const char *commit, bool *holds,
                         struct bb_error *err)
{
    const struct bb_report *report = roller->roll->report;
    *holds = false;
    for (size_t i = 0; report && i < report->findings.len && !*holds; i++) {
        const char *culprit = first_suspect(&report->findings.items[i]);
        if (culprit &&
            bb_repo_is_ancestor(roller->job.upstream->repo, culprit, commit, holds, err) < 0)
            return -1;
    }
    return 0;
}

/* Tries the stop if it lies ahead of the pin and short of every culprit. `*behind` says that
 * whatever passes lies beyond it. */
static int probe(struct bb_roller *roller, const struct bb_stop *stop, bool *behind,
                 struct bb_error *err)
{
    const struct bb_end *from = &roller->route.from;
    const char *reached = roller->proof ? roller->chosen.revision.commit : from->commit;
    bool broken = false;
    *behind = false;
    if (!from->version && reached &&
        bb_repo_is_ancestor(roller->job.upstream->repo, stop->revision.commit, reached, behind,
                            err) < 0)
        return -1;
    if (*behind)
        return 0;
    if (holds_culprit(roller, stop->revision.commit, &broken, err) < 0)
        return -1;
    return broken ? 0 : try_stop(roller, stop, behind, err);
}

/* By version and not by history, since a patch release such as 2.3.8 is no ancestor of 3.0.0.
 * The bisection's own answer comes first, as it may lie past a break that was mended. */
static int fall_back_by_version(struct bb_roller *roller, struct bb_error *err)
{
    const struct bb_route *route = &roller->route;
    const struct bb_report *report = roller->roll->report;
    const char *hint = report ? report->newest_passing : NULL;
    size_t low = 0;
    size_t high = place_of(route, roller->newest.target.version);
    size_t middle = hint ? place_of(route, hint) : high / 2;
    for (; low < high; middle = low + (high - low) / 2) {
        struct bb_stop stop = {0};
        size_t at = BB_MIN(middle, high - 1) + 1;
        size_t above = at;
        while (at > low && !stop.reachable)
            if (bb_route_stop(route, route->versions.items[--at], &stop, err) < 0)
                return -1;
        bool behind = true;
        if (stop.reachable && probe(roller, &stop, &behind, err) < 0)
            return -1;
        if (behind)
            low = above;
        else
            high = at;
    }
    return 0;
}

/* The last commit on the branch before each culprit came to it. */
static int fall_back_by_commit(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    const struct bb_report *report = roller->roll->report;
    for (size_t i = 0; report && i < report->findings.len; i++) {
        const char *first = first_suspect(&report->findings.items[i]);
        const char *merge = NULL;
        struct bb_commit commit;
        bool behind = false;
        if (!first)
            continue;
        if (bb_repo_merged_by(job->arena, job->upstream->repo, first,
                              roller->newest.revision.commit, &merge, err) < 0 ||
            bb_repo_commit(job->arena, job->upstream->repo, merge ? merge : first, &commit, err) <
                0)
            return -1;
        if (!commit.parents.len)
            continue;
        struct bb_stop stop = bb_route_commit(&roller->route, commit.parents.items[0]);
        if (probe(roller, &stop, &behind, err) < 0)
            return -1;
    }
    return 0;
}

static int choose(struct bb_roller *roller, struct bb_error *err)
{
    bool passed = false;
    if (try_stop(roller, &roller->newest, &passed, err) < 0 || (!passed && bisect(roller, err) < 0))
        return -1;
    for (size_t repeat = 1;
         !passed && repeat <= BB_FLAKY_RETRIES && bb_roller_blames_chance(roller->roll->report);
         repeat++)
        if (try_stop(roller, &roller->newest, &passed, err) < 0)
            return -1;
    const struct bb_report *report = roller->roll->report;
    roller->roll->newest_fails = !passed;
    roller->roll->unexplained = !passed && !(report && report->status == BB_STATUS_EXPLAINED);
    if (passed)
        return 0;
    return roller->route.follows_branch || !roller->newest.target.version
               ? fall_back_by_commit(roller, err)
               : fall_back_by_version(roller, err);
}

static int check_source_build(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_revision built = {.component = job->upstream->component,
                                .commit = roller->chosen.revision.commit,
                                .from = BB_FROM_BUILD,
                                .later_siblings = true};
    struct bb_candidate candidate = bb_candidate_with(job->arena, (struct bb_candidate){0}, built);
    const struct bb_trial *trial = NULL;
    if (bb_trials_run(job, &candidate, &trial, err) < 0)
        return -1;
    roller->files = bb_trial_files(trial);
    if (bb_trial_passed(trial))
        return 0;
    roller->proof = NULL;
    roller->roll->unexplained |= !roller->roll->newest_fails;
    BB_PUSH(job->arena, &roller->roll->notes,
            bb_text_format(job->arena, "its wheel passes, but a build of %.10s stops in %s: %s",
                           built.commit, bb_step_name(trial->result.step),
                           trial->reading.failures.len ? trial->reading.failures.items[0].summary
                                                       : "no error was recognised"));
    return 0;
}

static int export_files(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_artifacts files = roller->files;
    if (!files.len)
        BB_PUSH(job->arena, &roller->roll->notes, "there is no wheel or build to export");
    BB_EACH (const struct bb_artifact, file, &files) {
        const char *path = bb_path_join(job->arena, roller->options->export_dir, file->name);
        if (bb_dir_make(bb_path_parent(job->arena, path), err) < 0 ||
            bb_file_copy(bb_blob_path(job->arena, job->blobs_dir, file->sha256), path, err) < 0)
            return -1;
        if (chmod(path, file->executable ? 0755 : 0644) < 0)
            return bb_fail_errno(err, "cannot export '%s'", path);
        BB_PUSH(job->arena, &roller->roll->exported, bb_text_copy(job->arena, file->name));
    }
    return 0;
}

/* `base` is the downstream commit that the change applies to, or NULL for the work tree. */
static int make_change(const struct bb_roller *roller, const char *base,
                       struct bb_roll_change *change, struct bb_error *err)
{
    const struct bb_job *job = &roller->job;
    const char *patch = roller->proof ? roller->proof->result.changes : NULL;
    change->patch = patch ? bb_blob_path(job->arena, job->blobs_dir, patch) : NULL;
    return bb_pins_edits(job->arena, job->context, job->upstream->repo, base,
                         &roller->chosen.target, &change->edits, err);
}

/* Fills in where the roll goes, and the files that it changes. */
static int describe(struct bb_roller *roller, const struct bb_roll_change *change,
                    struct bb_error *err)
{
    struct bb_arena *arena = roller->job.arena;
    struct bb_roll *roll = roller->roll;
    if (bb_roll_list(&roller->job, change, &roll->files, err) < 0)
        return -1;
    roll->to = copy_end(arena, roller->chosen.target.commit, roller->chosen.target.version);
    BB_EACH (const struct bb_sibling_pin, sibling, &roller->chosen.target.siblings)
        BB_PUSH(arena, &roll->siblings,
                bb_text_format(arena, "%s==%s", sibling->package, sibling->version));
    return 0;
}

static int carry_out(struct bb_roller *roller, struct bb_roll_change change, struct bb_error *err)
{
    roller->roll->status = BB_ROLL_ROLLED;
    if (describe(roller, &change, err) < 0 ||
        (roller->options->export_dir && export_files(roller, err) < 0))
        return -1;
    if (roller->options->pull_request &&
        (bb_roll_propose(&roller->job, &roller->forge, &change, &roller->options->secrets,
                         roller->roll, err) < 0 ||
         (!roller->relocks && make_change(roller, NULL, &change, err) < 0)))
        return -1;
    return bb_roll_write(&roller->job, &change, err);
}

static int prepare(struct bb_roller *roller, struct bb_error *err)
{
    const struct bb_roll_options *options = roller->options;
    if (bb_job_prepare(&roller->job, &options->exclude, options->jobs, err) < 0)
        return -1;
    return options->pull_request && !options->dry_run ? bb_roll_need_tracked(&roller->job, err) : 0;
}

static int roll_all(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_roll_change change = {0};
    if (prepare(roller, err) < 0 || bb_roll_packages(roller, &change, err) < 0)
        return -1;
    return roller->roll->status == BB_ROLL_ROLLED
               ? carry_out(roller, change, err)
               : describe(roller, &(struct bb_roll_change){.edits = change.edits}, err);
}

static int test_and_roll(struct bb_roller *roller, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    const struct bb_roll_options *options = roller->options;
    struct bb_roll_change change;
    bool passed = true;
    job->collect_changes = job->config->roll.update != NULL;
    roller->roll->status = BB_ROLL_BLOCKED;
    if (prepare(roller, err) < 0 || choose(roller, err) < 0)
        return -1;
    if (roller->proof && options->from_source && roller->chosen.revision.from != BB_FROM_BUILD &&
        check_source_build(roller, err) < 0)
        return -1;
    if (!roller->proof)
        return 0;
    if (make_change(roller, options->pull_request ? "HEAD" : NULL, &change, err) < 0 ||
        (roller->relocks && bb_roll_locks(roller, &change, &passed, err) < 0))
        return -1;
    if (passed)
        return carry_out(roller, change, err);
    roller->roll->unexplained = true;
    BB_PUSH(job->arena, &roller->roll->notes,
            bb_text_format(job->arena,
                           "%s passes, but the tests fail with the lock file that was written for "
                           "it; `bisectbot roll --all` looks for the package at fault",
                           roller->chosen.target.version));
    return 0;
}

static int run(struct bb_roller *roller, struct bb_error *err)
{
    const struct bb_roll_options *options = roller->options;
    struct bb_roll_change change = {0};
    const struct bb_job *job = &roller->job;
    const struct bb_pin *pin = &job->pin;
    roller->moves_all = options->all || !job->upstream->component.name;
    roller->relocks = roller->moves_all ||
                      (pin->digest_file && pin->values.version && !job->config->roll.update &&
                       bb_relock_knows(job->arena, job->context, pin->digest_file));
    if (check_config(roller, err) < 0 ||
        (options->pull_request && !options->dry_run &&
         bb_roll_forge_open(job, roller->relocks, &roller->forge, err) < 0))
        return -1;
    if (roller->moves_all)
        return roll_all(roller, err);
    if (plan(roller, err) < 0)
        return -1;
    /* The edits are made now too, so that a pin that cannot be written costs no trial. */
    roller->chosen = roller->newest;
    if (roller->newest.reachable &&
        make_change(roller, options->pull_request ? "HEAD" : NULL, &change, err) < 0)
        return -1;
    if (!change.edits.len)
        return 0;
    if (!options->dry_run)
        return test_and_roll(roller, err);
    roller->roll->status = BB_ROLL_PLANNED;
    return describe(roller, &change, err);
}

/* Until its pull request is merged, the old pin stands too. */
static void keep_pinned(struct bb_roller *roller)
{
    const struct bb_roll *roll = roller->roll;
    bool moved = roll->status == BB_ROLL_ROLLED && !roller->options->pull_request;
    bb_job_keep_pinned(&roller->job,
                       &BB_TEXTS(roll->to.version, moved ? NULL : roll->from.version));
}

int bb_roll(struct bb_arena *arena, const struct bb_context *context,
            const struct bb_roll_options *options, struct bb_roll *roll, struct bb_error *err)
{
    *roll = (struct bb_roll){.status = BB_ROLL_CURRENT};
    struct bb_roller roller = {.options = options, .roll = roll};
    int hold = -1;
    int status = bb_job_open(&roller.job, arena, context, err);
    if (status == 0 && !options->dry_run)
        status = bb_gc_hold(context, &hold, err);
    if (status == 0)
        status = run(&roller, err);
    if (status == 0 && !options->dry_run && !roller.moves_all)
        keep_pinned(&roller);
    if (status == 0 && !roller.moves_all)
        bb_route_check_expiry(&roller.route, roll->status == BB_ROLL_ROLLED ? roll->to.version
                                                                            : roll->from.version);
    bb_github_free(roller.forge.github);
    bb_job_close(&roller.job);
    if (hold >= 0)
        close(hold);
    /* After an error the same command is run again, and wants the same files. */
    if (status == 0 && !options->dry_run)
        bb_gc_after_job(context);
    return status;
}
