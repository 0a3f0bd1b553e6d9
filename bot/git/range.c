/* Everything that the good end reaches is marked first. Stopping early by commit dates, as git and
 * libgit2 do, lets a wrong clock put commits in the range that the good end already holds. */
#include "range.h"

#include "libgit.h"

#include <string.h>

struct node {
    git_oid id;
    size_t *parents; /* nodes; set once the node is entered */
    size_t parent_count, parents_seen;
    size_t index; /* in the graph */
    bool old, entered;
};

struct walk {
    struct bb_arena arena;
    struct bb_repo *repo;
    struct bb_map numbers; /* a commit's id to its node's number, plus one */
    BB_VEC(struct node) nodes;
    BB_VEC(size_t) stack, outside, inside;
};

static size_t node_of(struct walk *walk, const git_oid *id)
{
    size_t *number = bb_map_insert(&walk->arena, &walk->numbers, id->id, sizeof(id->id));
    if (!*number) {
        BB_PUSH(&walk->arena, &walk->nodes, (struct node){.id = *id});
        *number = walk->nodes.len;
    }
    return *number - 1;
}

/* Returns libgit2's code. */
static int read_parents(struct walk *walk, size_t node)
{
    git_commit *commit = NULL;
    int code = git_commit_lookup(&commit, walk->repo->git, &walk->nodes.items[node].id);
    if (code < 0)
        return code;
    unsigned count = git_commit_parentcount(commit);
    size_t *parents = bb_arena_alloc(&walk->arena, count, sizeof(*parents));
    for (unsigned i = 0; i < count; i++)
        parents[i] = node_of(walk, git_commit_parent_id(commit, i));
    walk->nodes.items[node].parents = parents;
    walk->nodes.items[node].parent_count = count;
    git_commit_free(commit);
    return 0;
}

static int fail_at(const struct walk *walk, size_t node, struct bb_error *err)
{
    return bb_fail_git(err, "cannot read commit %s", git_oid_tostr_s(&walk->nodes.items[node].id));
}

static int mark_old(struct walk *walk, size_t good, struct bb_error *err)
{
    BB_PUSH(&walk->arena, &walk->stack, good);
    while (walk->stack.len) {
        size_t node = walk->stack.items[--walk->stack.len];
        if (walk->nodes.items[node].old)
            continue;
        walk->nodes.items[node].old = true;
        int code = read_parents(walk, node);
        if (code < 0 && (code != GIT_ENOTFOUND || node == good))
            return fail_at(walk, node, err);
        for (size_t i = 0; i < walk->nodes.items[node].parent_count; i++)
            BB_PUSH(&walk->arena, &walk->stack, walk->nodes.items[node].parents[i]);
    }
    return 0;
}

static int enter(struct walk *walk, size_t node, struct bb_error *err)
{
    if (walk->nodes.items[node].entered)
        return 0;
    walk->nodes.items[node].entered = true;
    if (walk->nodes.items[node].old) {
        BB_PUSH(&walk->arena, &walk->outside, node);
        return 0;
    }
    BB_PUSH(&walk->arena, &walk->stack, node);
    return read_parents(walk, node) < 0 ? fail_at(walk, node, err) : 0;
}

/* Depth first and first parent first, so that each merged branch lies just before its merge. */
static int order_new(struct walk *walk, size_t good, size_t bad, struct bb_error *err)
{
    if (enter(walk, good, err) < 0 || enter(walk, bad, err) < 0)
        return -1;
    while (walk->stack.len) {
        struct node *top = &walk->nodes.items[walk->stack.items[walk->stack.len - 1]];
        if (top->parents_seen == top->parent_count)
            BB_PUSH(&walk->arena, &walk->inside, walk->stack.items[--walk->stack.len]);
        else if (enter(walk, top->parents[top->parents_seen++], err) < 0)
            return -1;
    }
    return 0;
}

static void append(struct bb_arena *arena, struct walk *walk, size_t number, struct bb_graph *graph)
{
    struct node *node = &walk->nodes.items[number];
    size_t count = node->old ? 0 : node->parent_count;
    size_t *parents = bb_arena_alloc(arena, count, sizeof(*parents));
    for (size_t i = 0; i < count; i++)
        parents[i] = walk->nodes.items[node->parents[i]].index;
    node->index = graph->len++;
    graph->ids[node->index] = bb_oid_text(arena, &node->id);
    graph->commits[node->index] = (struct bb_search_commit){
        .parents = parents, .parent_count = count, .undone_by = BB_NO_COMMIT, .outside = node->old};
    *bb_map_insert(arena, &graph->indexes, graph->ids[node->index], GIT_OID_HEXSZ) = node->index;
}

int bb_graph_walk(struct bb_arena *arena, struct bb_repo *repo, const char *good, const char *bad,
                  struct bb_graph *graph, struct bb_error *err)
{
    git_oid good_id, bad_id;
    if (bb_oid_parse(good, &good_id, err) < 0 || bb_oid_parse(bad, &bad_id, err) < 0)
        return -1;
    struct walk walk = {.repo = repo};
    size_t good_node = node_of(&walk, &good_id), bad_node = node_of(&walk, &bad_id);
    int status = -1;
    if (mark_old(&walk, good_node, err) < 0 || order_new(&walk, good_node, bad_node, err) < 0)
        goto done;
    size_t count = walk.outside.len + walk.inside.len;
    *graph = (struct bb_graph){
        .ids = (const char **)bb_arena_alloc(arena, count, sizeof(*graph->ids)),
        .commits = bb_arena_alloc(arena, count, sizeof(*graph->commits)),
        .inside_count = walk.inside.len,
    };
    BB_EACH (const size_t, node, &walk.outside)
        append(arena, &walk, *node, graph);
    BB_EACH (const size_t, node, &walk.inside)
        append(arena, &walk, *node, graph);
    graph->good = walk.nodes.items[good_node].index;
    graph->bad = walk.nodes.items[bad_node].index;
    status = 0;
done:
    bb_arena_release(&walk.arena);
    return status;
}
