#include "bisectbot/trial/submodule.h"

#include "bisectbot/git/submodule.h"

static int open_mirror(struct bb_job *job, const struct bb_submodule *submodule,
                       struct bb_submodule_move *move, struct bb_error *err)
{
    struct bb_mirror_options options = {.loop = job->context->loop,
                                        .sink = *job->sink,
                                        .state_dir = job->context->state_dir,
                                        .url = submodule->fetch_url,
                                        .login = submodule->trusted ? job->context->git_login
                                                                    : (struct bb_git_login){0},
                                        .env = bb_submodule_variables(submodule)};
    struct bb_mirror *mirror = bb_mirror_open(&options, err);
    const char *from = NULL, *to = NULL;
    if (!mirror || bb_mirror_resolve(job->arena, mirror, move->from, &from, err) < 0 ||
        bb_mirror_resolve(job->arena, mirror, move->to, &to, err) < 0) {
        bb_mirror_free(mirror);
        return bb_error_wrap(err, "cannot fetch the submodule '%s'", move->path);
    }
    if (from && to) {
        move->mirror = mirror;
        return 0;
    }
    move->refusal = bb_text_format(job->arena, "the submodule %s no longer has the commit %s",
                                   move->path, from ? move->to : move->from);
    bb_mirror_free(mirror);
    return 0;
}

int bb_submodule_move_find(struct bb_job *job, struct bb_repo *repo,
                           const struct bb_repo_config *source, const char *commit,
                           struct bb_submodule_move *move, struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct bb_commit details;
    *move = (struct bb_submodule_move){0};
    if (bb_repo_commit(arena, repo, commit, &details, err) < 0 ||
        (details.parents.len &&
         bb_repo_moved_submodule(arena, repo, details.parents.items[0], commit, &source->ignore,
                                 &move->path, err) < 0))
        return -1;
    if (!move->path)
        return 0;
    /* As on a worker, the upstream's mirrors serve every repository. */
    struct bb_submodules_config config = {source->submodules.skip,
                                          job->config->upstream.submodules.mirrors};
    struct bb_superproject parent = {bb_repo_path(repo), commit, source->repo, "",
                                     source->repo,       &config};
    struct bb_submodules submodules;
    if (bb_repo_read_gitlink(arena, repo, details.parents.items[0], move->path, &move->from, err) <
            0 ||
        bb_repo_read_gitlink(arena, repo, commit, move->path, &move->to, err) < 0 ||
        bb_submodules_list(arena, job->context->loop, &parent, &submodules, err) < 0)
        return -1;
    BB_EACH (const struct bb_submodule, submodule, &submodules) {
        if (!bb_text_equal(submodule->path, move->path) || submodule->skipped)
            continue;
        move->url = submodule->url;
        move->refusal = submodule->refusal;
        return move->refusal ? 0 : open_mirror(job, submodule, move, err);
    }
    move->refusal = bb_text_format(arena, "the submodule %s is never checked out", move->path);
    return 0;
}
