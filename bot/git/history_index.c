/* Reads a branch once, oldest first, so that a name always means its latest bearer so far. That is
 * what makes one pull request's several landings, and reverts of reverts, come out right. */
#include "history_index.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMMITS_MAX = 3000000,
    CUT_TITLE_REACH = 5000, /* commits */
    SHORTEST_CUT_KEY = 16,
    /* A title alone, with no word of relanding, links only this soon after the revert. */
    SILENT_RELAND_SECONDS = 90 * 86400,
};

struct bb_history *bb_history_new(struct bb_repo *repo, const char *tip, const char *github)
{
    struct bb_history *history = bb_alloc(1, sizeof(*history));
    history->repo = repo;
    history->tip = bb_text_copy(&history->arena, tip);
    history->github = bb_text_copy(&history->arena, github);
    history->reader = bb_message_reader_new();
    return history;
}

void bb_history_free(struct bb_history *history)
{
    if (!history)
        return;
    bb_message_reader_free(history->reader);
    bb_arena_release(&history->arena);
    free(history);
}

static size_t find_id(const struct bb_history *history, const git_oid *id)
{
    const size_t *index = bb_map_find(&history->by_id, id->id, sizeof(id->id));
    return index ? *index : BB_NO_ENTRY;
}

static size_t find_name(const struct bb_map *map, const char *name)
{
    const size_t *index = name && *name ? bb_map_find(map, name, strlen(name)) : NULL;
    return index ? *index : BB_NO_ENTRY;
}

static void set_name(struct bb_history *history, struct bb_map *map, const char *name, size_t index)
{
    if (name && *name)
        *bb_map_insert(&history->arena, map, name, strlen(name)) = index;
}

static size_t find_hex(const struct bb_history *history, const char *hex)
{
    git_oid id;
    git_commit *commit = NULL;
    if (history->ignore_named_commits || git_oid_fromstrp(&id, hex) < 0 ||
        git_commit_lookup_prefix(&commit, history->repo->git, &id, strlen(hex)) < 0)
        return BB_NO_ENTRY;
    size_t index = find_id(history, git_commit_id(commit));
    git_commit_free(commit);
    return index;
}

static size_t find_cut_title(const struct bb_history *history, const char *key)
{
    size_t len = history->entries.len;
    for (size_t back = 1; back <= BB_MIN(len, (size_t)CUT_TITLE_REACH); back++)
        if (strlen(key) >= SHORTEST_CUT_KEY &&
            bb_text_starts(history->entries.items[len - back].message.key, key))
            return len - back;
    return BB_NO_ENTRY;
}

static void add_target(struct bb_history *history, struct bb_history_entry *entry, size_t target)
{
    if (target == BB_NO_ENTRY)
        return;
    /* The names are those at the branch's tip, which may be newer than a commit elsewhere. */
    if (!entry->on_branch && history->entries.items[target].time > entry->time)
        return;
    BB_EACH (const size_t, known, &entry->targets)
        if (*known == target)
            return;
    BB_PUSH(&history->arena, &entry->targets, target);
}

/* The surest kind of name that finds anything is the one that counts. */
static void find_targets(struct bb_history *history, struct bb_history_entry *entry)
{
    const struct bb_message *message = &entry->message;
    BB_EACH (const char *, hex, &message->commits)
        add_target(history, entry, find_hex(history, *hex));
    if (entry->targets.len)
        return;
    BB_EACH (const char *, pr, &message->prs)
        add_target(history, entry, find_name(&history->by_pr, *pr));
    if (entry->targets.len || message->kind == BB_MESSAGE_PLAIN)
        return;
    BB_EACH (const char *, diff, &message->diffs)
        add_target(history, entry, find_name(&history->by_diff, *diff));
    if (!entry->targets.len)
        add_target(history, entry, find_name(&history->by_pr, message->inner_pr));
    /* A title whose number the branch lacks belongs to some other commit of that name. */
    if (entry->targets.len || message->inner_pr)
        return;
    add_target(history, entry, find_name(&history->by_key, message->inner_key));
    if (!entry->targets.len && message->inner_cut)
        add_target(history, entry, find_cut_title(history, message->inner_key));
}

static bool is_reverted(const struct bb_history *history, size_t index)
{
    return index != BB_NO_ENTRY && history->entries.items[index].reverted_by != BB_NO_ENTRY;
}

/* The reverted landing that the entry repeats, whether or not it says so. */
static size_t find_relanded(const struct bb_history *history, const struct bb_history_entry *entry)
{
    const struct bb_message *message = &entry->message;
    BB_EACH (const size_t, target, &entry->targets)
        if (is_reverted(history, *target))
            return *target;
    size_t same = find_name(&history->by_pr, message->pr);
    if (!is_reverted(history, same))
        same = find_name(&history->by_diff, message->diff);
    if (is_reverted(history, same))
        return same;
    same = find_name(&history->reverted_by_key, message->core_key);
    if (!is_reverted(history, same))
        return BB_NO_ENTRY;
    const struct bb_history_entry *entries = history->entries.items;
    bool soon = entry->time - entries[entries[same].reverted_by].time <= SILENT_RELAND_SECONDS;
    return soon || message->kind == BB_MESSAGE_RELAND ? same : BB_NO_ENTRY;
}

static void link_reland(struct bb_history *history, struct bb_history_entry *entry)
{
    entry->relands = find_relanded(history, entry);
    entry->targets.len = 0;
    if (entry->relands == BB_NO_ENTRY)
        return;
    struct bb_history_entry *landing = &history->entries.items[entry->relands];
    add_target(history, entry, landing->reverted_by);
    entry->undoes = landing->undoes;
    if (entry->on_branch)
        landing->reverted_by = BB_NO_ENTRY;
}

static void link_revert(struct bb_history *history, struct bb_history_entry *entry, size_t index)
{
    struct bb_history_entry *entries = history->entries.items;
    entry->undoes = !entries[entry->targets.items[0]].undoes;
    BB_EACH (const size_t, target, &entry->targets) {
        struct bb_history_entry *undone = &entries[*target];
        /* As in 'Revert D123: Title (#45)', where the number came with the title. */
        if (bb_text_equal(undone->message.pr, entry->message.pr))
            entry->message.pr = NULL;
        if (!entry->on_branch)
            continue;
        undone->reverted_by = index;
        if (!undone->undoes)
            set_name(history, &history->reverted_by_key, undone->message.core_key, *target);
        BB_EACH (const size_t, restored, &undone->targets)
            entries[*restored].reverted_by = BB_NO_ENTRY;
    }
}

static void link_entry(struct bb_history *history, struct bb_history_entry *entry, size_t index)
{
    enum bb_message_kind kind = entry->message.kind;
    find_targets(history, entry);
    /* git calls the revert of a revert "Reapply", and names the revert. */
    bool names_revert =
        entry->targets.len && history->entries.items[entry->targets.items[0]].undoes;
    if (entry->targets.len && (kind != BB_MESSAGE_RELAND || names_revert))
        link_revert(history, entry, index);
    else if (!entry->undoes)
        link_reland(history, entry);
}

static void add_entry(struct bb_history *history, const git_commit *commit, bool on_branch)
{
    struct bb_arena *arena = &history->arena;
    size_t index = history->entries.len;
    struct bb_history_entry entry = {
        .id = *git_commit_id(commit),
        .time = BB_MIN(BB_MAX(git_commit_time(commit), 0), INT64_MAX / 2),
        .message =
            bb_message_read(arena, history->reader, history->github, git_commit_message(commit)),
        .merge = BB_NO_ENTRY,
        .relands = BB_NO_ENTRY,
        .reverted_by = BB_NO_ENTRY,
        .on_branch = on_branch,
    };
    entry.undoes = entry.message.undoes;
    entry.parents.cap = git_commit_parentcount(commit);
    entry.parents.items = bb_arena_alloc(arena, entry.parents.cap, sizeof(size_t));
    for (unsigned i = 0; i < entry.parents.cap; i++)
        entry.parents.items[entry.parents.len++] =
            find_id(history, git_commit_parent_id(commit, i));
    link_entry(history, &entry, index);
    BB_PUSH(arena, &history->entries, entry);
    *bb_map_insert(arena, &history->by_id, entry.id.id, sizeof(entry.id.id)) = index;
    if (!on_branch)
        return;
    set_name(history, &history->by_pr, entry.message.pr, index);
    set_name(history, &history->by_diff, entry.message.diff, index);
    set_name(history, &history->by_key, entry.message.key, index);
}

/* Depth first, first parents first: what a merge's other parents add is then what it brought. */
static void assign_merges(struct bb_history *history, size_t first_new)
{
    struct bb_history_entry *entries = history->entries.items;
    struct visit {
        size_t index, merge;
    };
    struct bb_arena scratch = {0};
    bool *seen = bb_arena_alloc(&scratch, history->entries.len, sizeof(bool));
    BB_VEC(struct visit) stack = {0};
    BB_PUSH(&scratch, &stack, (struct visit){history->entries.len - 1, BB_NO_ENTRY});
    while (stack.len) {
        struct visit visit = stack.items[--stack.len];
        if (visit.index == BB_NO_ENTRY || visit.index < first_new || seen[visit.index])
            continue;
        seen[visit.index] = true;
        entries[visit.index].merge = visit.merge;
        const struct bb_entry_list *parents = &entries[visit.index].parents;
        for (size_t i = parents->len; i-- > 0;)
            BB_PUSH(&scratch, &stack,
                    (struct visit){parents->items[i], i ? visit.index : visit.merge});
    }
    bb_arena_release(&scratch);
}

static int walk(struct bb_history *history, git_revwalk *walker, const git_oid *head)
{
    bool on_branch = !history->heads.len;
    git_revwalk_sorting(walker, GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME | GIT_SORT_REVERSE);
    int status = git_revwalk_push(walker, head);
    for (size_t i = 0; status == 0 && i < history->heads.len; i++)
        status = git_revwalk_hide(walker, &history->heads.items[i]);
    git_oid id;
    while (status == 0 && history->entries.len < COMMITS_MAX &&
           (status = git_revwalk_next(&id, walker)) == 0) {
        git_commit *commit = NULL;
        if (find_id(history, &id) == BB_NO_ENTRY &&
            (status = git_commit_lookup(&commit, history->repo->git, &id)) == 0)
            add_entry(history, commit, on_branch);
        git_commit_free(commit);
    }
    return status == GIT_ITEROVER ? 0 : status;
}

static int extend(struct bb_history *history, const char *commit, size_t *index,
                  struct bb_error *err)
{
    git_oid head;
    if (bb_oid_parse(commit, &head, err) < 0)
        return -1;
    if ((*index = find_id(history, &head)) != BB_NO_ENTRY)
        return 0;
    size_t first_new = history->entries.len;
    git_revwalk *walker = NULL;
    int status = git_revwalk_new(&walker, history->repo->git);
    if (status == 0)
        status = walk(history, walker, &head);
    git_revwalk_free(walker);
    if (status < 0)
        return bb_fail_git(err, "cannot read the history of %s", commit);
    if ((*index = find_id(history, &head)) == BB_NO_ENTRY)
        return bb_fail(err, "the history of %s has more than %d commits", commit, COMMITS_MAX);
    BB_PUSH(&history->arena, &history->heads, head);
    assign_merges(history, first_new);
    return 0;
}

int bb_history_locate(struct bb_history *history, const char *commit, size_t *index,
                      struct bb_error *err)
{
    if (!history->heads.len && extend(history, history->tip, index, err) < 0)
        return -1;
    return extend(history, commit, index, err);
}
