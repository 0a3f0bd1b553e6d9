/* Rolls that regenerate lock files: move everything, and hold back what the bisection blames. */
#include "relock.h"
#include "roller.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/trial/trials.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

static const char *version_in(const struct bb_lock *lock, const char *package)
{
    const struct bb_locked *locked = bb_lock_find(lock, package);
    return locked ? locked->version : NULL;
}

/* A package that is new has no `before`, and one that has gone has no `after`. */
static struct bb_drifts differences(struct bb_arena *arena, const struct bb_lock *old,
                                    const struct bb_lock *now)
{
    struct bb_drifts drifts = {0};
    BB_EACH (const struct bb_locked, one, now)
        if (!bb_locked_equal(one, bb_lock_find(old, one->package)))
            BB_PUSH(arena, &drifts,
                    (struct bb_drift){one->package, version_in(old, one->package), one->version});
    BB_EACH (const struct bb_locked, one, old)
        if (!bb_lock_find(now, one->package))
            BB_PUSH(arena, &drifts, (struct bb_drift){one->package, one->version, NULL});
    return drifts;
}

/* The upstream and its siblings come as revisions, and all other packages from the lock files. */
static int pinned_candidate(struct bb_job *job, struct bb_candidate *candidate,
                            struct bb_error *err)
{
    struct bb_texts notes = {0};
    struct bb_route route = {.job = job, .notes = &notes};
    if (!bb_pin_name(&job->pin))
        return 0;
    if (bb_project_connect(job->upstream, err) < 0 || bb_route_plan(&route, &job->pin, err) < 0)
        return -1;
    struct bb_stop stop = bb_route_commit(&route, route.from.commit);
    if (route.from.version && bb_route_stop(&route, route.from.version, &stop, err) < 0)
        return -1;
    *candidate = bb_candidate_with(job->arena, *candidate, stop.revision);
    BB_EACH (const struct bb_sibling_pin, sibling, &job->pin.values.siblings) {
        struct bb_revision revision = {
            .component = {BB_PACKAGE, bb_package_normalize(job->arena, sibling->package)},
            .version = sibling->version,
            .from = BB_FROM_WHEEL};
        *candidate = bb_candidate_with(job->arena, *candidate, revision);
    }
    return 0;
}

/* Tests the downstream as it would be written, until it passes or has failed `tries` times. */
static int try_files(struct bb_roller *roller, const struct bb_context *context, size_t tries,
                     struct bb_roll_change *change, bool *passed, struct bb_error *err)
{
    struct bb_arena *arena = roller->job.arena;
    struct bb_job job;
    struct bb_candidate candidate = {0};
    int status = -1;
    *passed = false;
    bb_pool_vacate(roller->job.pool);
    if (bb_job_open(&job, arena, context, err) < 0 ||
        bb_job_prepare(&job, &roller->options->exclude, roller->options->jobs, err) < 0 ||
        pinned_candidate(&job, &candidate, err) < 0)
        goto done;
    job.collect_changes = job.config->roll.update != NULL;
    for (size_t i = 0; i < tries && !*passed; i++) {
        const struct bb_trial *trial = NULL;
        if (bb_trials_run(&job, &candidate, &trial, err) < 0)
            goto done;
        const char *patch = trial->result.changes;
        change->patch = patch ? bb_blob_path(arena, job.blobs_dir, patch) : NULL;
        *passed = bb_trial_passed(trial);
    }
    status = 0;
done:
    bb_job_close(&job);
    return status;
}

static void take_files(struct bb_arena *arena, const struct bb_lock *old,
                       const struct bb_tree_edits *files, struct bb_roll_change *change)
{
    struct bb_pin_edits edits = {0};
    BB_EACH (const struct bb_pin_edit, edit, &change->edits)
        if (edit->gitlink)
            BB_PUSH(arena, &edits, *edit);
    BB_EACH (const struct bb_tree_edit, file, files) {
        const struct bb_tree_edit *was = bb_tree_edits_find(&old->files, file->path);
        if (!was || was->len != file->len || memcmp(was->data, file->data, file->len) != 0)
            BB_PUSH(arena, &edits,
                    (struct bb_pin_edit){.path = file->path,
                                         .contents = {(char *)file->data, file->len}});
    }
    change->edits = edits;
}

static struct bb_hold *find_hold(const struct bb_roll *roll, const char *package)
{
    BB_EACH (struct bb_hold, hold, &roll->held)
        if (!strcmp(hold->package, package))
            return hold;
    return NULL;
}

/* Holds each package that the report blames at its last good version or, where its releases could
 * not be searched, at the old one. Returns whether that changes what was `tried`. */
static bool hold_culprits(struct bb_roller *roller, const struct bb_lock *old,
                          const struct bb_lock *tried)
{
    struct bb_arena *arena = roller->job.arena;
    struct bb_roll *roll = roller->roll;
    bool held = false;
    for (size_t i = 0; roll->report && i < roll->report->findings.len; i++) {
        const struct bb_finding *finding = &roll->report->findings.items[i];
        if (!finding->package)
            continue;
        const char *package = bb_package_normalize(arena, finding->package);
        const char *failing = version_in(tried, package);
        const char *good =
            finding->last_good_version ? finding->last_good_version : version_in(old, package);
        if (!failing || !good)
            continue;
        const char *limit = bb_text_format(arena, "<=%s", bb_version_public(arena, good));
        struct bb_hold *hold = find_hold(roll, package);
        if (bb_version_matches(failing, limit) ||
            (hold && !bb_version_matches(good, hold->specifier)))
            continue;
        if (!hold) {
            BB_PUSH(arena, &roll->held, (struct bb_hold){.package = package});
            hold = &roll->held.items[roll->held.len - 1];
        }
        hold->specifier = limit;
        hold->finding = finding;
        held = true;
    }
    return held;
}

/* Other packages may stay behind too, as when their newest release needs a package that is held. */
static void describe_holds(struct bb_arena *arena, struct bb_roll *roll,
                           const struct bb_lock *newest, const struct bb_lock *chosen)
{
    struct bb_drifts behind = differences(arena, chosen, newest);
    BB_EACH (const struct bb_drift, drift, &behind)
        if (drift->before && drift->after && !find_hold(roll, drift->name) &&
            bb_version_compare(drift->before, drift->after) < 0)
            BB_PUSH(arena, &roll->held, (struct bb_hold){.package = drift->name});
    BB_EACH (struct bb_hold, hold, &roll->held) {
        hold->version = version_in(chosen, hold->package);
        hold->newest = version_in(newest, hold->package);
    }
}

static int test_or_bisect(struct bb_roller *roller, const struct bb_context *context,
                          struct bb_roll_change *change, bool *passed, struct bb_error *err)
{
    struct bb_pin pin;
    if (try_files(roller, context, 1, change, passed, err) < 0)
        return -1;
    if (*passed)
        return 0;
    if (bb_pins_read(roller->job.arena, context, NULL, &pin, err) < 0)
        return -1;
    struct bb_bisect_options ends = {
        .last_green = "HEAD", .bad = bb_pin_name(&pin), .bad_source = "the new lock file"};
    if (bb_roller_bisect(roller, context, ends, err) < 0)
        return -1;
    if (!bb_roller_blames_chance(roller->roll->report))
        return 0;
    return try_files(roller, context, 1 + BB_FLAKY_RETRIES, change, passed, err);
}

int bb_roll_packages(struct bb_roller *roller, struct bb_roll_change *change, struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_roll *roll = roller->roll;
    struct bb_lock old = job->lock, newest = {0};
    struct bb_relocked next;
    bool passed = false, again = true;
    bb_texts_append(job->arena, &roll->notes, old.problems);
    /* Each round lowers a limit, so this ends. */
    while (again) {
        struct bb_relock relock = {.context = job->context, .moves_all = true};
        BB_EACH (const struct bb_hold, hold, &roll->held)
            BB_PUSH(job->arena, &relock.limits, (struct bb_limit){hold->package, hold->specifier});
        bb_info(job->sink, roll->held.len ? "Locking again, with what fails held back"
                                          : "Locking the newest versions");
        if (bb_roll_relock(job, relock, &next, err) < 0)
            return -1;
        if (!roll->held.len)
            newest = next.lock;
        roll->moved = differences(job->arena, &old, &next.lock);
        if (!roll->moved.len || roller->options->dry_run)
            break;
        if (test_or_bisect(roller, &next.context, change, &passed, err) < 0)
            return -1;
        roll->newest_fails |= !passed;
        again = !passed && hold_culprits(roller, &old, &next.lock);
    }
    if (passed || (roll->moved.len && roller->options->dry_run)) {
        roll->status = passed ? BB_ROLL_ROLLED : BB_ROLL_PLANNED;
        take_files(job->arena, &old, &next.context.edits, change);
    } else if (roll->newest_fails) {
        roll->status = BB_ROLL_BLOCKED;
        roll->unexplained = roll->moved.len > 0;
        roll->moved.len = 0;
    }
    describe_holds(job->arena, roll, &newest, &next.lock);
    return 0;
}

int bb_roll_locks(struct bb_roller *roller, struct bb_roll_change *change, bool *passed,
                  struct bb_error *err)
{
    struct bb_job *job = &roller->job;
    struct bb_arena *arena = job->arena;
    const struct bb_pin_target *target = &roller->chosen.target;
    struct bb_context context = *job->context;
    struct bb_relock relock = {.context = &context};
    struct bb_sibling_pins pins = {0};
    struct bb_relocked next;
    struct bb_lock old = job->lock;
    BB_EACH (const struct bb_pin_edit, edit, &change->edits)
        if (!edit->gitlink && !bb_relock_knows(arena, job->context, edit->path))
            BB_PUSH(arena, &context.edits,
                    (struct bb_tree_edit){edit->path, edit->contents.data, edit->contents.len});
    BB_PUSH(arena, &pins, (struct bb_sibling_pin){job->upstream->component.name, target->version});
    BB_EACH (const struct bb_sibling_pin, sibling, &target->siblings)
        BB_PUSH(arena, &pins, *sibling);
    BB_EACH (const struct bb_sibling_pin, pin, &pins)
        BB_PUSH(arena, &relock.limits,
                (struct bb_limit){
                    bb_package_normalize(arena, pin->package),
                    bb_text_format(arena, "==%s", bb_version_public(arena, pin->version))});
    if (bb_roll_relock(job, relock, &next, err) < 0 ||
        try_files(roller, &next.context, 1, change, passed, err) < 0)
        return -1;
    if (*passed) {
        roller->roll->moved = differences(arena, &old, &next.lock);
        take_files(arena, &old, &next.context.edits, change);
    }
    return 0;
}
