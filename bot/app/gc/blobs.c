/* Brings the content-addressed cache under its limit. */
#include "sweep.h"

#include "bisectbot/base/map.h"
#include "bisectbot/store/store.h"
#include "bisectbot/wheel/cache.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOLD_PREFIX "hold-"

enum {
    /* A download takes a minute to repeat and a build an hour, so downloads age faster. */
    DOWNLOAD_AGEING = 8,
    BUSY_GRACE_S = 6 * 60 * 60,
};

struct blob {
    const char *path;
    int64_t bytes;
    double age_s;
};

struct survey {
    struct bb_map held, pinned, downloaded;
    int64_t busy_since_s; /* when the oldest job that is running began */
    BB_VEC(struct blob) spare;
};

static struct bb_map set_of(struct bb_arena *arena, const struct bb_texts *texts)
{
    struct bb_map set = {0};
    for (size_t i = 0; i < texts->len; i++)
        bb_map_insert(arena, &set, texts->items[i], strlen(texts->items[i]));
    return set;
}

/* A hold is a lock whose file has the time at which it was taken. */
int bb_gc_hold(const struct bb_context *context, int *fd, struct bb_error *err)
{
    struct bb_arena arena = {0};
    const char *dir = bb_path_join(&arena, context->state_dir, "locks");
    int status = bb_dir_make(dir, err);
    *fd = -1;
    for (size_t i = 0; status == 0 && *fd < 0; i++)
        status = bb_file_try_lock(bb_text_format(&arena, "%s/" HOLD_PREFIX "%zu", dir, i), false,
                                  fd, err);
    if (status == 0 && futimens(*fd, NULL) < 0)
        status = bb_fail_errno(err, "cannot write in '%s'", dir);
    bb_arena_release(&arena);
    return status;
}

static int64_t oldest_hold(struct bb_sweep *sweep)
{
    struct bb_texts paths = bb_sweep_list(sweep, "locks");
    int64_t since_s = INT64_MAX;
    BB_EACH (const char *, path, &paths) {
        struct stat info;
        struct bb_error ignored;
        int fd = -1;
        if (!bb_text_starts(bb_path_name(*path), HOLD_PREFIX) ||
            bb_file_try_lock(*path, true, &fd, &ignored) < 0)
            continue;
        if (fd >= 0)
            close(fd);
        else if (stat(*path, &info) == 0)
            since_s = BB_MIN(since_s, (int64_t)info.st_mtime);
    }
    return since_s;
}

/* A running job also needs what it has fetched ahead or built and not yet tested. */
static int ask_store(struct bb_sweep *sweep, struct survey *survey, struct bb_error *err)
{
    struct bb_store *store = bb_store_open(sweep->context->state_dir, &sweep->context->sink, err);
    struct bb_texts held = {0}, wheels = {0};
    struct bb_job_records jobs = {0};
    if (!store)
        return -1;
    int status = bb_store_list_held(&sweep->arena, store, &held, err);
    if (status == 0)
        status = bb_store_list_pinned(&sweep->arena, store, &wheels, err);
    if (status == 0)
        status = bb_store_list_jobs(&sweep->arena, store, "", &jobs, err);
    BB_EACH (const struct bb_job_record, job, &jobs)
        if (job->started_s < survey->busy_since_s && bb_store_job_is_running(store, job->id))
            survey->busy_since_s = job->started_s;
    struct bb_texts pinned =
        bb_wheel_cache_named(&sweep->arena, sweep->context->state_dir, &wheels);
    survey->held = set_of(&sweep->arena, &held);
    survey->pinned = set_of(&sweep->arena, &pinned);
    bb_store_close(store);
    return status;
}

static void weigh(struct bb_sweep *sweep, struct survey *survey, const char *path,
                  const struct stat *info)
{
    const char *name = bb_path_name(path);
    double age_s =
        (double)(sweep->now_s + 1 - info->st_atime) - (double)info->st_atim.tv_nsec / 1e9;
    sweep->result->kept.count++;
    sweep->result->kept.bytes += info->st_size;
    if (bb_map_find(&survey->held, name, strlen(name)) ||
        bb_map_find(&survey->pinned, name, strlen(name)) || info->st_atime >= survey->busy_since_s)
        return;
    if (bb_map_find(&survey->downloaded, name, strlen(name)))
        age_s *= DOWNLOAD_AGEING;
    BB_PUSH(&sweep->arena, &survey->spare, (struct blob){path, info->st_size, age_s});
}

static int look(struct bb_sweep *sweep, struct survey *survey, const char *path,
                struct bb_error *err)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return 0;
    if (bb_text_is_hex(bb_path_name(path), 64, 64)) {
        weigh(sweep, survey, path, &info);
        return 0;
    }
    /* A scratch file may hold the output of a step that has long been silent. */
    bool stale =
        info.st_ctime < survey->busy_since_s &&
        (info.st_ctime < sweep->now_s - BB_DAY_S || (sweep->options->all_idle && !sweep->busy));
    if (!stale || !bb_text_starts(bb_path_name(path), "scratch-"))
        return 0;
    sweep->result->leftovers.count++;
    return bb_sweep_remove(sweep, path, &sweep->result->leftovers, err);
}

static int oldest_first(const void *left, const void *right)
{
    const struct blob *a = left, *b = right;
    return (a->age_s < b->age_s) - (a->age_s > b->age_s);
}

int bb_sweep_blobs(struct bb_sweep *sweep, struct bb_error *err)
{
    struct bb_gc_result *result = sweep->result;
    struct bb_texts paths = bb_sweep_list(sweep, "blobs");
    struct bb_texts downloaded =
        bb_wheel_cache_downloaded(&sweep->arena, sweep->context->state_dir);
    struct survey survey = {.downloaded = set_of(&sweep->arena, &downloaded),
                            .busy_since_s = oldest_hold(sweep)};
    if (paths.len && ask_store(sweep, &survey, err) < 0)
        return -1;
    /* Not every command that runs steps is a job in the database. */
    if (sweep->busy)
        survey.busy_since_s = BB_MIN(survey.busy_since_s, sweep->now_s - BUSY_GRACE_S);
    for (size_t i = 0; i < paths.len; i++)
        if (look(sweep, &survey, paths.items[i], err) < 0)
            return -1;
    if (survey.spare.len)
        qsort(survey.spare.items, survey.spare.len, sizeof(struct blob), oldest_first);
    BB_EACH (const struct blob, blob, &survey.spare) {
        if (result->kept.bytes <= sweep->options->max_bytes)
            break;
        if (bb_sweep_remove(sweep, blob->path, &result->blobs, err) < 0)
            return -1;
        result->blobs.count++;
        result->kept.count--;
        result->kept.bytes -= blob->bytes;
    }
    return 0;
}
