/* Which packages the roll moved beside the upstream: by the pin and lock files at both ends, and by
 * what the failed and the last passing log installed. */
#include "bisection.h"

#include "bisectbot/pin/lock.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMMITS_BACK_MAX = 1000, /* in looking for the last change to the lock */
    LOCK_MAX_BYTES = 64 << 20,
};

static bool locks_equal(const struct bb_lock *one, const struct bb_lock *other)
{
    bool same = one->len == other->len;
    for (size_t i = 0; same && i < one->len; i++)
        same = bb_text_equal(one->items[i].package, other->items[i].package) &&
               bb_locked_equal(&one->items[i], &other->items[i]);
    return same;
}

/* Whether a file that pins something differs between two commits of the downstream. */
static int files_differ(struct bb_job *job, const struct bb_lock *lock,
                        const char *const commits[2], bool *differ, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_texts files = {0};
    int status = 0;
    BB_EACH (const struct bb_locked, locked, lock)
        bb_texts_add(&arena, &files, locked->file);
    for (size_t i = 0; status == 0 && !*differ && i < files.len; i++) {
        const char *path = bb_text_format(&arena, "%s%s", job->snapshot.prefix, files.items[i]);
        struct bb_bytes bytes[2] = {0};
        for (size_t k = 0; status == 0 && k < 2; k++)
            status = bb_repo_read_file(&arena, job->snapshot.repo, commits[k], path, LOCK_MAX_BYTES,
                                       &bytes[k], err);
        *differ = bytes[0].len != bytes[1].len ||
                  (bytes[0].len && memcmp(bytes[0].data, bytes[1].data, bytes[0].len) != 0);
    }
    bb_arena_release(&arena);
    return status;
}

/* With no upstream, the roll is the last commit that changed what is pinned. */
static int read_previous_lock(struct bb_bisection *b, const struct bb_lock *now,
                              struct bb_lock *before, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *commits[] = {NULL, job->snapshot.head};
    for (size_t gone = 0; job->snapshot.has_history && gone < COMMITS_BACK_MAX;
         gone++, commits[1] = commits[0]) {
        struct bb_commit commit;
        bool differ = false;
        if (bb_repo_commit(job->arena, job->snapshot.repo, commits[1], &commit, err) < 0)
            return -1;
        if (!commit.parents.len)
            break;
        commits[0] = commit.parents.items[0];
        if (files_differ(job, now, commits, &differ, err) < 0 ||
            (differ &&
             bb_lock_read(job->arena, job->context, &job->python, commits[0], before, err) < 0))
            return -1;
        if (differ && !locks_equal(now, before)) {
            b->pin_held_at = commits[0];
            break;
        }
    }
    return 0;
}

static struct bb_move *find(const struct bb_moves *moves, const char *package)
{
    BB_EACH (struct bb_move, move, moves)
        if (bb_text_equal(move->package, package))
            return move;
    return NULL;
}

static int add_from_locks(struct bb_bisection *b, const struct bb_texts *left_out,
                          struct bb_moves *moves, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *green = b->last_green ? b->last_green : b->pin_held_at;
    struct bb_lock before = {0}, now = job->lock;
    if (!job->snapshot.head)
        return 0;
    if (bb_lock_read(job->arena, job->context, &job->python, green ? green : "HEAD", &before, err) <
        0)
        return -1;
    if (!green && !b->facts.upstream && !b->facts.has_baseline && locks_equal(&now, &before) &&
        read_previous_lock(b, &now, &before, err) < 0)
        return -1;
    bb_texts_merge(job->arena, &now.problems, before.problems);
    BB_EACH (const char *, problem, &now.problems)
        bb_note(b, BB_NOTE_PLAIN, *problem);
    BB_EACH (const struct bb_locked, after, &now) {
        const struct bb_locked *old = bb_lock_find(&before, after->package);
        if (!old || bb_locked_equal(old, after) || bb_texts_contain(left_out, after->package))
            continue;
        if (old->source != BB_LOCKED_INDEX || after->source != BB_LOCKED_INDEX)
            bb_note(b, BB_NOTE_PACKAGE_NOT_ON_INDEX, after->package,
                    after->location ? after->location : old->location);
        else if (!bb_text_equal(old->version, after->version))
            BB_PUSH(job->arena, moves,
                    (struct bb_move){.package = after->package,
                                     .before = old->version,
                                     .after = after->version});
    }
    return 0;
}

static void add_from_logs(struct bb_bisection *b, const struct bb_texts *left_out,
                          struct bb_moves *moves)
{
    struct bb_arena *arena = b->job.arena;
    BB_EACH (const struct bb_mention, installed, &b->facts.log.installed) {
        const char *old = bb_mentions_find(&b->baseline.installed, installed->name);
        struct bb_move move = {.package = bb_package_normalize(arena, installed->name),
                               .before = old ? bb_version_normalize(arena, old) : NULL,
                               .after = bb_version_normalize(arena, installed->value)};
        if (move.before && move.after && !bb_text_equal(move.before, move.after) &&
            bb_package_valid(move.package) && !bb_texts_contain(left_out, move.package) &&
            !find(moves, move.package))
            BB_PUSH(arena, moves, move);
    }
}

static int read_requirements(struct bb_project *project, const char *version,
                             const struct bb_release **release,
                             struct bb_requirements *requirements, struct bb_error *err)
{
    const struct bb_metadata *metadata = NULL;
    if (bb_project_find_release(project, version, NULL, release, err) < 0 ||
        (*release && bb_catalog_metadata(project->job->catalog, *release, &metadata, err) < 0))
        return -1;
    *requirements = metadata ? metadata->requirements : (struct bb_requirements){0};
    return 0;
}

/* The upstream, the installer, and whatever follows the upstream by itself. */
static int list_left_out(struct bb_bisection *b, struct bb_texts *names, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_end *ends[] = {&b->facts.good, &b->facts.bad};
    BB_PUSH(job->arena, names, "pip");
    if (b->facts.upstream)
        BB_PUSH(job->arena, names, bb_package_normalize(job->arena, b->facts.upstream));
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings)
        BB_PUSH(job->arena, names, bb_package_normalize(job->arena, sibling->package));
    for (size_t i = 0; i < BB_COUNT(ends); i++) {
        const struct bb_release *release = NULL;
        struct bb_requirements requirements = {0};
        if (ends[i]->published &&
            read_requirements(job->upstream, ends[i]->version, &release, &requirements, err) < 0)
            return -1;
        BB_EACH (const struct bb_requirement, requirement, &requirements)
            if (bb_text_starts(requirement->specifiers, "==") &&
                bb_version_valid(requirement->specifiers + 2))
                BB_PUSH(job->arena, names, requirement->package);
    }
    return 0;
}

static int by_package(const void *one, const void *other)
{
    return strcmp(((const struct bb_move *)one)->package, ((const struct bb_move *)other)->package);
}

/* A package forces another to move if its new version rejects the other's old one, or if the
 * other's old version rejects its new one. Returns through `*usable` whether the index has both
 * versions. */
static int link_move(struct bb_bisection *b, struct bb_moves *moves, struct bb_move *move,
                     bool *usable, struct bb_error *err)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_project *project =
        bb_project_of(&b->job, (struct bb_component){BB_PACKAGE, move->package});
    const struct bb_release *old = NULL, *new_release = NULL;
    struct bb_requirements before, after;
    if (read_requirements(project, move->before, &old, &before, err) < 0 ||
        read_requirements(project, move->after, &new_release, &after, err) < 0)
        return -1;
    *usable = old && new_release;
    if (!project->listing->all.len && !*usable)
        bb_note(b, BB_NOTE_PACKAGE_NOT_ON_INDEX, move->package);
    else if (!*usable)
        bb_note(b, BB_NOTE_VERSION_NOT_ON_INDEX, move->package, old ? move->after : move->before);
    BB_EACH (const struct bb_requirement, requirement, &after) {
        const struct bb_move *other = find(moves, requirement->package);
        if (other && !bb_version_matches(other->before, requirement->specifiers))
            bb_texts_add(arena, &move->forces, other->package);
    }
    BB_EACH (const struct bb_requirement, requirement, &before) {
        struct bb_move *other = find(moves, requirement->package);
        if (other && !bb_version_matches(other->after, requirement->specifiers))
            bb_texts_add(arena, &other->forces, move->package);
    }
    const char *module = bb_text_replace(arena, move->package, "-", "_");
    BB_PUSH(arena, &move->imports,
            bb_text_starts(module, "python_") ? module + strlen("python_") : module);
    return 0;
}

static int link_upstream(struct bb_bisection *b, struct bb_moves *moves, struct bb_error *err)
{
    const struct bb_release *release = NULL;
    struct bb_requirements requirements = {0};
    if (b->facts.good.published &&
        read_requirements(b->job.upstream, b->facts.good.version, &release, &requirements, err) < 0)
        return -1;
    BB_EACH (const struct bb_requirement, requirement, &requirements) {
        struct bb_move *move = find(moves, requirement->package);
        if (move && !bb_version_matches(move->after, requirement->specifiers))
            move->needs_upstream = true;
    }
    return 0;
}

int bb_moves_find(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_texts left_out = {0}, logged = {0};
    struct bb_moves moves = {0};
    BB_VEC(struct bb_package_version) wanted = {0};
    if (!job->catalog || b->facts.find_fix)
        return 0;
    if (list_left_out(b, &left_out, err) < 0 || add_from_locks(b, &left_out, &moves, err) < 0)
        return -1;
    size_t locked = moves.len;
    add_from_logs(b, &left_out, &moves);
    if (moves.len && b->facts.plain_only)
        bb_note(b, BB_NOTE_PACKAGES_NOT_VARIED);
    if (!moves.len || b->facts.plain_only)
        return 0;

    for (size_t i = 0; i < moves.len; i++) {
        BB_PUSH(job->arena, &wanted,
                (struct bb_package_version){moves.items[i].package, moves.items[i].before});
        BB_PUSH(job->arena, &wanted,
                (struct bb_package_version){moves.items[i].package, moves.items[i].after});
        if (i >= locked)
            BB_PUSH(job->arena, &logged, moves.items[i].package);
    }
    qsort(moves.items, moves.len, sizeof(*moves.items), by_package);
    bool *usable = bb_arena_alloc(job->arena, moves.len, sizeof(*usable));
    if (bb_catalog_read_ahead(job->catalog, wanted.items, wanted.len, err) < 0 ||
        link_upstream(b, &moves, err) < 0)
        return -1;
    for (size_t i = 0; i < moves.len; i++) {
        if (link_move(b, &moves, &moves.items[i], &usable[i], err) == 0)
            continue;
        if (err->kind == BB_ERROR_CANCELLED || !b->facts.upstream)
            return -1;
        bb_note(b, BB_NOTE_STEP_SKIPPED, bb_error_line(job->arena, err));
    }
    for (size_t i = 0; i < moves.len; i++) {
        const struct bb_move *move = &moves.items[i];
        if (!usable[i])
            continue;
        BB_PUSH(job->arena, &b->facts.moves, *move);
        BB_PUSH(job->arena, &b->report->moved,
                (struct bb_drift){move->package, move->before, move->after});
        /* No file of the downstream asks for the version that CI happened to install. */
        if (bb_texts_contain(&logged, move->package))
            BB_PUSH(job->arena, &job->pins, (struct bb_mention){move->package, move->after});
    }
    return 0;
}
