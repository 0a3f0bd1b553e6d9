/* Removes partial downloads and work folders that no one is using, under their owners' locks. */
#include "sweep.h"

#include <string.h>
#include <unistd.h>

enum {
    PARTIAL_DAYS = 7,
    WORK_DAYS = 14,
    KEY_BYTES = 64,
};

static bool is_idle(const struct bb_sweep *sweep, const char *path, int days)
{
    struct stat info;
    return sweep->options->all_idle || lstat(path, &info) < 0 ||
           info.st_mtime < sweep->now_s - (int64_t)days * BB_DAY_S;
}

/* Every file of a download starts with its key, and KEY.lock guards them. */
static int sweep_download(struct bb_sweep *sweep, const char *path, struct bb_error *err)
{
    const char *name = bb_path_name(path);
    const char *lock =
        bb_text_format(&sweep->arena, "%.*s.lock", (int)(name - path) + KEY_BYTES, path);
    int fd = -1, status = bb_file_try_lock(lock, false, &fd, err);
    if (fd < 0) {
        sweep->busy = true;
        return status;
    }
    if (strcmp(path, lock) != 0 && is_idle(sweep, path, PARTIAL_DAYS)) {
        sweep->result->leftovers.count++;
        status = bb_sweep_remove(sweep, path, &sweep->result->leftovers, err);
    }
    unlink(lock);
    close(fd);
    return status;
}

int bb_sweep_downloads(struct bb_sweep *sweep, struct bb_error *err)
{
    struct bb_texts paths = bb_sweep_list(sweep, "downloads");
    for (size_t i = 0; i < paths.len; i++)
        if (sweep_download(sweep, paths.items[i], err) < 0)
            return -1;
    return 0;
}

/* A project's slots borrow from its shared folder, so they all go together or not at all. */
struct project {
    BB_VEC(int) locks;
    struct bb_texts stamps, contents;
    bool in_use;
};

static int claim_slot(struct bb_sweep *sweep, const char *slot, struct project *project,
                      struct bb_error *err)
{
    struct bb_arena *arena = &sweep->arena;
    const char *lock = bb_path_join(arena, slot, "lock"),
               *stamps = bb_path_join(arena, slot, "stamps");
    int fd = -1;
    if (bb_file_try_lock(lock, false, &fd, err) < 0)
        return -1;
    if (fd >= 0)
        BB_PUSH(arena, &project->locks, fd);
    sweep->busy = sweep->busy || fd < 0;
    project->in_use = project->in_use || fd < 0 || !is_idle(sweep, stamps, WORK_DAYS);
    struct bb_texts paths = bb_sweep_list(sweep, slot);
    /* The lock stays, since a worker may have opened it already. */
    for (size_t i = 0; i < paths.len; i++)
        if (strcmp(paths.items[i], lock) != 0)
            bb_texts_add(
                arena, strcmp(paths.items[i], stamps) != 0 ? &project->contents : &project->stamps,
                paths.items[i]);
    return 0;
}

static int remove_all(const struct bb_sweep *sweep, const struct bb_texts *paths,
                      struct bb_error *err)
{
    for (size_t i = 0; i < paths->len; i++)
        if (bb_sweep_remove(sweep, paths->items[i], &sweep->result->work, err) < 0)
            return -1;
    return 0;
}

static int sweep_project(struct bb_sweep *sweep, const char *dir, struct bb_error *err)
{
    struct project project = {0};
    struct bb_texts paths = bb_sweep_list(sweep, dir);
    int status = 0;
    for (size_t i = 0; status == 0 && i < paths.len; i++) {
        int64_t number = 0;
        if (bb_text_to_count(bb_path_name(paths.items[i]), &number))
            status = claim_slot(sweep, paths.items[i], &project, err);
        else
            BB_PUSH(&sweep->arena, &project.contents, paths.items[i]);
    }
    /* Stamps first, so that a folder that is half removed is never taken for a whole one. */
    if (status == 0 && !project.in_use && project.contents.len) {
        sweep->result->work.count++;
        status = remove_all(sweep, &project.stamps, err) < 0
                     ? -1
                     : remove_all(sweep, &project.contents, err);
    }
    BB_EACH (const int, fd, &project.locks)
        close(*fd);
    return status;
}

int bb_sweep_work(struct bb_sweep *sweep, struct bb_error *err)
{
    struct bb_texts projects = bb_sweep_list(sweep, "work");
    for (size_t i = 0; i < projects.len; i++)
        if (sweep_project(sweep, projects.items[i], err) < 0)
            return -1;
    return 0;
}
