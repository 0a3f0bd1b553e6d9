#include "bisectbot/app/rank.h"

#include "bisectbot/base/glob.h"
#include "bisectbot/git/functions.h"
#include "bisectbot/git/patches.h"
#include "bisectbot/suspects/suspects.h"
#include "rank_traces.h"

#include <string.h>

enum {
    SUSPECTS_MAX = 50,
    FUNCTIONS_READ_MAX = 300,
    CODE_MAX_BYTES = 1000,
};

struct feeder {
    const struct bb_rank_request *request;
    struct bb_scorer *scorer;
    struct bb_globs ignore;
    bool skipping; /* the current file */
    struct bb_arena *arena;
    struct bb_executed *executed;  /* NULL without traces */
    struct bb_texts *traced_paths; /* for each commit: the files that it changes and that ran */
    size_t commit;
};

static bool can_be_blamed(const struct bb_graph *graph, size_t index)
{
    const struct bb_search_commit *commit = &graph->commits[index];
    for (size_t i = 0; i < commit->parent_count; i++)
        if (graph->commits[commit->parents[i]].code == commit->code)
            return false;
    return !commit->outside;
}

static void on_commit(void *context, const char *id)
{
    struct feeder *feeder = context;
    struct bb_arena arena = {0};
    struct bb_commit commit = {0};
    struct bb_error ignored; /* the graph has read this commit, and its message is only a hint */
    size_t index = bb_graph_find(feeder->request->graph, id);
    bool read = bb_repo_commit(&arena, feeder->request->repo, id, &commit, &ignored) == 0;
    feeder->commit = index;
    /* A merge's message describes the commits that it brings. */
    if (index != BB_NO_COMMIT)
        bb_scorer_begin(feeder->scorer, index,
                        read && commit.parents.len < 2 ? commit.message : "");
    bb_arena_release(&arena);
}

static void on_item(void *context, const struct bb_patch_item *item)
{
    struct feeder *feeder = context;
    if (item->kind <= BB_PATCH_FILE_REMOVED) {
        feeder->skipping = bb_globs_match(&feeder->ignore, item->text);
        if (!feeder->skipping && feeder->executed && feeder->commit != BB_NO_COMMIT &&
            bb_executed_has_file(feeder->executed, item->text))
            bb_texts_add(feeder->arena, &feeder->traced_paths[feeder->commit],
                         bb_text_copy(feeder->arena, item->text));
    }
    if (!feeder->skipping)
        bb_scorer_feed(feeder->scorer, item);
}

/* The name is the last word before the parenthesis. */
static size_t *namesakes_of(struct bb_arena *arena, struct bb_map *counts, const char *line)
{
    const char *end = line + strcspn(line, "("), *start = end;
    while (start > line && !strchr(" *&:", start[-1]))
        start--;
    return bb_map_insert(arena, counts, start, (size_t)(end - start));
}

/* The file from that line on, or NULL. */
static const char *read_from_line(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                                  const char *path, size_t line)
{
    const char *source = bb_rank_read_source(arena, repo, commit, path);
    for (size_t at = 1; source && at < line; at++) {
        source = strchr(source, '\n');
        source = source ? source + 1 : NULL;
    }
    return source;
}

/* The log's machine had the downstream in some other folder, so each tail of the path is tried. */
static const char *read_code(struct bb_arena *arena, const struct bb_snapshot *downstream,
                             const struct bb_frame *frame)
{
    struct bb_arena scratch = {0};
    const char *source = NULL;
    for (const char *tail = frame->path; tail && !source; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        source = read_from_line(&scratch, downstream->repo, downstream->commit, tail, frame->line);
    }
    const char *code =
        source ? bb_text_slice(arena, source, BB_MIN(strcspn(source, "\n"), CODE_MAX_BYTES)) : NULL;
    bb_arena_release(&scratch);
    return code;
}

static const struct bb_failure *with_code(struct bb_arena *arena,
                                          const struct bb_rank_request *request)
{
    struct bb_failure *failures = bb_arena_alloc(arena, request->failure_count, sizeof(*failures));
    for (size_t i = 0; i < request->failure_count; i++) {
        failures[i] = request->failures[i];
        memset(&failures[i].frames, 0, sizeof(failures[i].frames));
        BB_EACH (const struct bb_frame, frame, &request->failures[i].frames) {
            struct bb_frame filled = *frame;
            if (request->downstream && frame->line && !frame->code)
                filled.code = read_code(arena, request->downstream, frame);
            BB_PUSH(arena, &failures[i].frames, filled);
        }
    }
    return failures;
}

static void add_function(const struct feeder *feeder, const char *commit,
                         const struct bb_place *place, size_t namesakes)
{
    struct bb_arena arena = {0};
    const char *source =
        read_from_line(&arena, feeder->request->repo, commit, place->path, place->line);
    if (source)
        bb_scorer_add_function(feeder->scorer, place->path, source, namesakes);
    bb_arena_release(&arena);
}

/* Shows the scorer the functions of the tracebacks, as they are where the failures happen. */
static int add_functions(struct bb_arena *arena, const struct feeder *feeder, struct bb_error *err)
{
    const struct bb_rank_request *request = feeder->request;
    const struct bb_graph *graph = request->graph;
    const char *commit = graph->ids[request->find_fix ? graph->good : graph->bad];
    struct bb_texts names = bb_scorer_functions(feeder->scorer);
    struct bb_places found = {0}, places = {0};
    struct bb_map counts = {0};
    if (bb_repo_find_functions(arena, request->loop, request->repo, commit, &names, &found, err) <
        0)
        return -1;
    BB_EACH (const struct bb_place, place, &found) {
        if (bb_globs_match(&feeder->ignore, place->path) || bb_text_ends(place->text, ";"))
            continue;
        ++*namesakes_of(arena, &counts, place->text);
        BB_PUSH(arena, &places, *place);
    }
    BB_EACH (const struct bb_place, place, &places) {
        size_t namesakes = *namesakes_of(arena, &counts, place->text);
        if (namesakes * counts.len <= FUNCTIONS_READ_MAX)
            add_function(feeder, commit, place, namesakes);
    }
    return 0;
}

static int read_range(struct bb_arena *arena, struct feeder *feeder, struct bb_error *err)
{
    const struct bb_rank_request *request = feeder->request;
    struct bb_texts commits = {0};
    /* Newest first, the order in which packs are quickest to read. */
    for (size_t i = request->graph->len; i-- > 0;)
        if (can_be_blamed(request->graph, i))
            BB_PUSH(arena, &commits, request->graph->ids[i]);
    if (!commits.len || !request->failure_count)
        return 0;
    if (add_functions(arena, feeder, err) < 0 ||
        bb_rank_load_traces(arena, request, feeder->scorer, &feeder->executed, err) < 0 ||
        bb_patches_stream(request->loop, request->repo, &commits,
                          &(struct bb_patch_handlers){on_commit, on_item, feeder}, err) < 0)
        return -1;
    for (size_t i = request->graph->len; i-- > 0;) {
        if (!feeder->traced_paths[i].len)
            continue;
        struct bb_executed_change change =
            bb_rank_weigh_executed(arena, request, feeder->executed, i, &feeder->traced_paths[i]);
        bb_scorer_add_executed(feeder->scorer, i, &change);
    }
    return 0;
}

static int fill_ranking(struct bb_arena *arena, const struct feeder *feeder, size_t failure,
                        struct bb_ranking *ranking, struct bb_error *err)
{
    const struct bb_graph *graph = feeder->request->graph;
    *ranking = (struct bb_ranking){.scores = bb_arena_alloc(arena, graph->len, sizeof(double))};
    struct bb_suspicions best =
        bb_scorer_rank(arena, feeder->scorer, failure, ranking->scores, SUSPECTS_MAX);
    BB_EACH (const struct bb_suspicion, suspicion, &best) {
        struct bb_commit commit;
        if (bb_repo_commit(arena, feeder->request->repo, graph->ids[suspicion->commit], &commit,
                           err) < 0)
            return -1;
        struct bb_suspect suspect = {
            .change = {.commit = commit.id, .subject = commit.subject, .author = commit.author},
            .score = suspicion->score,
            .why = suspicion->why,
            .lines = suspicion->lines,
        };
        BB_PUSH(arena, &ranking->suspects, suspect);
    }
    return 0;
}

int bb_rank(struct bb_arena *arena, const struct bb_rank_request *request,
            struct bb_ranking *rankings, struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct feeder feeder = {
        .request = request,
        .scorer = bb_scorer_new(&scratch, with_code(&scratch, request), request->failure_count,
                                request->graph->len, request->find_fix),
        .ignore = bb_globs_compile(&scratch, &request->ignore),
        .arena = &scratch,
        .traced_paths = bb_arena_alloc(&scratch, request->graph->len, sizeof(struct bb_texts)),
    };
    for (size_t i = 0; i < request->boost_count; i++) {
        const struct bb_boost *boost = &request->boosts[i];
        if (boost->commit < request->graph->len && can_be_blamed(request->graph, boost->commit))
            bb_scorer_boost(feeder.scorer, boost->commit, boost->score, boost->why);
    }
    int status = read_range(&scratch, &feeder, err);
    for (size_t i = 0; status == 0 && i < request->failure_count; i++)
        status = fill_ranking(arena, &feeder, i, &rankings[i], err);
    bb_arena_release(&scratch);
    return status;
}
