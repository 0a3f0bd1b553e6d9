#include "rank_traces.h"

#include "bisectbot/git/functions.h"

enum {
    SOURCE_MAX_BYTES = 4 << 20,
    TRACE_MAX_BYTES = 64 << 20,
};

const char *bb_rank_read_source(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                                const char *path)
{
    struct bb_bytes file = {0};
    struct bb_error ignored;
    bb_repo_read_file(arena, repo, commit, path, SOURCE_MAX_BYTES, &file, &ignored);
    return file.data;
}

/* Returns how many of the traced files are the repository's, or -1. */
static int load_end(struct bb_arena *arena, const struct bb_rank_request *request,
                    enum bb_traced_end end, struct bb_executed *executed, struct bb_error *err)
{
    const struct bb_rank_trace *trace =
        end == BB_END_FAILING ? &request->failing : &request->passing;
    const struct bb_graph *graph = request->graph;
    const struct bb_snapshot *downstream = request->downstream;
    bool is_new_end = (end == BB_END_FAILING) != request->find_fix;
    const char *commit =
        trace->commit ? trace->commit : graph->ids[is_new_end ? graph->bad : graph->good];
    struct bb_bytes text;
    struct bb_texts paths, test_paths = {0};
    if (!trace->path)
        return 0;
    if (bb_file_read(arena, trace->path, TRACE_MAX_BYTES, &text, err) < 0 ||
        bb_repo_list_python_files(arena, request->loop, request->repo, commit, &paths, err) < 0 ||
        (downstream && downstream->repo &&
         bb_repo_list_python_files(arena, request->loop, downstream->repo, downstream->commit,
                                   &test_paths, err) < 0))
        return err->kind == BB_ERROR_CANCELLED ? -1 : 0;
    struct bb_traced_files files = bb_traced_files_read(arena, text.data);
    const struct bb_located *ours = bb_traced_files_locate(arena, &files, &paths);
    const struct bb_located *tests = bb_traced_files_locate(arena, &files, &test_paths);
    int count = 0;
    for (size_t i = 0; i < files.len; i++) {
        /* Both may have a tests/conftest.py. The downstream's ran, unless it is being searched. */
        bool is_test = downstream && tests[i].path && tests[i].names >= ours[i].names &&
                       downstream->repo != request->repo;
        if (is_test ? end != BB_END_FAILING : !ours[i].path)
            continue;
        struct bb_arena scratch = {0};
        const char *source =
            is_test
                ? bb_rank_read_source(&scratch, downstream->repo, downstream->commit, tests[i].path)
                : bb_rank_read_source(&scratch, request->repo, commit, ours[i].path);
        if (source && is_test)
            bb_executed_add_test(executed, source, &files.items[i]);
        else if (source)
            bb_executed_add_file(executed, end, ours[i].path, source, &files.items[i]);
        count += source && !is_test;
        bb_arena_release(&scratch);
    }
    return count;
}

int bb_rank_load_traces(struct bb_arena *arena, const struct bb_rank_request *request,
                        struct bb_scorer *scorer, struct bb_executed **executed,
                        struct bb_error *err)
{
    struct bb_executed *ends = bb_executed_new(arena, request->find_fix);
    struct bb_arena scratch = {0};
    int failing = load_end(&scratch, request, BB_END_FAILING, ends, err);
    int passing = failing < 0 ? -1 : load_end(&scratch, request, BB_END_PASSING, ends, err);
    bb_arena_release(&scratch);
    *executed = NULL;
    if (passing < 0 || failing + passing == 0)
        return passing;
    for (size_t i = 0; i < request->failure_count; i++)
        BB_EACH (const char *, clue, &request->failures[i].clues)
            bb_executed_add_clue(ends, *clue);
    bb_scorer_use_traces(scorer, failing > 0, ends);
    *executed = ends;
    return 0;
}

struct bb_executed_change bb_rank_weigh_executed(struct bb_arena *arena,
                                                 const struct bb_rank_request *request,
                                                 struct bb_executed *executed, size_t commit,
                                                 const struct bb_texts *paths)
{
    const struct bb_graph *graph = request->graph;
    const struct bb_search_commit *node = &graph->commits[commit];
    size_t parent_count = BB_MAX(node->parent_count, 1); /* a root has one, which is empty */
    struct bb_arena scratch = {0};
    struct bb_commit_files files = {0};
    BB_EACH (const char *, path, paths) {
        const char **sources = bb_arena_alloc(&scratch, 1 + parent_count, sizeof(*sources));
        for (size_t i = 0; i <= node->parent_count; i++)
            sources[i] = bb_rank_read_source(&scratch, request->repo,
                                             graph->ids[i ? node->parents[i - 1] : commit], *path);
        BB_PUSH(&scratch, &files, (struct bb_file_versions){*path, sources});
    }
    struct bb_executed_change change = bb_executed_weigh(arena, executed, &files, parent_count);
    bb_arena_release(&scratch);
    return change;
}
