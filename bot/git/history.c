/* Questions about a branch, answered from its index. */
#include "history_index.h"

/* The message that holds the entry's pull request: its own, or that of a merge around it. */
static const struct bb_message *pr_message(const struct bb_history *history, size_t index)
{
    const struct bb_history_entry *entry = &history->entries.items[index];
    while (!entry->message.pr && !entry->message.by_merge_bot && entry->merge != BB_NO_ENTRY)
        entry = &history->entries.items[entry->merge];
    return &entry->message;
}

int bb_history_change(struct bb_arena *arena, struct bb_history *history, const char *commit,
                      struct bb_change *change, struct bb_error *err)
{
    struct bb_commit read;
    if (bb_repo_commit(arena, history->repo, commit, &read, err) < 0)
        return -1;
    struct bb_message message =
        bb_message_read(arena, history->reader, history->github, read.message);
    /* Most commits speak for themselves, and spare the reading of the whole branch. */
    bool settled = message.by_merge_bot || (message.pr && message.kind == BB_MESSAGE_PLAIN);
    if (!settled && !bb_repo_is_shallow(history->repo)) {
        size_t index = 0;
        if (bb_history_locate(history, commit, &index, err) < 0)
            return -1;
        message = *pr_message(history, index);
    }
    *change = (struct bb_change){
        .commit = read.id,
        .subject = read.subject,
        .author = read.author,
        .repo = bb_text_copy(arena, message.pr_repo ? message.pr_repo : history->github),
        .pr = bb_text_count_or_zero(message.pr),
    };
    return 0;
}

static int change_at(struct bb_arena *arena, struct bb_history *history, size_t index,
                     struct bb_change *change, struct bb_error *err)
{
    const char *id = bb_oid_text(arena, &history->entries.items[index].id);
    return bb_history_change(arena, history, id, change, err);
}

static int push_change(struct bb_arena *arena, struct bb_history *history, size_t index,
                       struct bb_changes *changes, struct bb_error *err)
{
    struct bb_change change;
    if (change_at(arena, history, index, &change, err) < 0)
        return -1;
    BB_PUSH(arena, changes, change);
    return 0;
}

static bool holds(const struct bb_history *history, size_t descendant, size_t ancestor)
{
    const struct bb_history_entry *entries = history->entries.items;
    return descendant == ancestor ||
           (descendant > ancestor &&
            git_graph_descendant_of(history->repo->git, &entries[descendant].id,
                                    &entries[ancestor].id) == 1);
}

/* Where the message links to nothing, looks for an inverse patch and makes that the link. */
static void link_by_patch(struct bb_history *history, size_t index, bool later)
{
    struct bb_history_entry *entries = history->entries.items;
    if (later ? entries[index].reverted_by != BB_NO_ENTRY : entries[index].targets.len > 0)
        return;
    size_t other = bb_history_inverse(history, index, later);
    if (other == BB_NO_ENTRY)
        return;
    size_t undone = BB_MIN(index, other);
    size_t undoer = BB_MAX(index, other);
    if (entries[undoer].targets.len || !holds(history, undoer, undone))
        return;
    BB_PUSH(&history->arena, &entries[undoer].targets, undone);
    entries[undoer].undoes = !entries[undone].undoes;
}

int bb_history_reverts(struct bb_arena *arena, struct bb_history *history, const char *commit,
                       struct bb_changes *reverted, struct bb_error *err)
{
    *reverted = (struct bb_changes){0};
    size_t index = 0;
    if (bb_history_locate(history, commit, &index, err) < 0)
        return -1;
    link_by_patch(history, index, false);
    const struct bb_history_entry entry = history->entries.items[index];
    if (!entry.undoes && entry.message.kind != BB_MESSAGE_REVERT)
        return 0;
    BB_EACH (const size_t, target, &entry.targets)
        if (push_change(arena, history, *target, reverted, err) < 0)
            return -1;
    const char *pr = entry.message.prs.len ? entry.message.prs.items[0] : entry.message.inner_pr;
    if (!reverted->len && pr)
        BB_PUSH(arena, reverted,
                (struct bb_change){.repo = bb_text_copy(arena, history->github),
                                   .pr = bb_text_count_or_zero(pr)});
    return 0;
}

int bb_history_standing_revert(struct bb_arena *arena, struct bb_history *history,
                               const char *commit, const char **revert, struct bb_error *err)
{
    size_t index = 0;
    if (bb_history_locate(history, commit, &index, err) < 0)
        return -1;
    size_t undoer = history->entries.items[index].reverted_by;
    *revert = undoer == BB_NO_ENTRY ? NULL : bb_oid_text(arena, &history->entries.items[undoer].id);
    return 0;
}

/* What bb_history_pair knows of each entry. */
struct pairing {
    struct bb_history *history;
    size_t *place;  /* of each entry in the list, or BB_NO_ENTRY */
    size_t *undoer; /* of each entry */
};

static void pair_by_message(const struct pairing *pairing)
{
    const struct bb_history *history = pairing->history;
    for (size_t i = 0; i < history->entries.len; i++) {
        if (pairing->place[i] == BB_NO_ENTRY)
            continue;
        BB_EACH (const size_t, target, &history->entries.items[i].targets)
            if (pairing->undoer[*target] == BB_NO_ENTRY)
                pairing->undoer[*target] = i;
    }
    /* To revert a merge is to revert all that it brought. */
    for (size_t i = history->entries.len; i-- > 0;) {
        size_t merge = history->entries.items[i].merge;
        if (merge != BB_NO_ENTRY && pairing->undoer[i] == BB_NO_ENTRY)
            pairing->undoer[i] = pairing->undoer[merge];
    }
}

static void pair_by_patch(const struct pairing *pairing)
{
    const struct bb_history *history = pairing->history;
    const struct bb_history_entry *entries = history->entries.items;
    struct bb_arena scratch = {0};
    uint64_t *paths = bb_arena_alloc(&scratch, history->entries.len, sizeof(*paths));
    struct bb_map sharing = {0};
    struct bb_map by_sum = {0};
    for (size_t i = 0; i < history->entries.len; i++)
        if (pairing->place[i] != BB_NO_ENTRY &&
            (paths[i] = bb_patch_paths(history->repo, &entries[i].id)) != 0)
            ++*bb_map_insert(&scratch, &sharing, &paths[i], sizeof(*paths));
    for (size_t i = 0; i < history->entries.len; i++) {
        if (!paths[i] || *bb_map_insert(&scratch, &sharing, &paths[i], sizeof(*paths)) < 2)
            continue;
        uint64_t sum = bb_patch_sum(history->repo, &entries[i].id);
        uint64_t inverse = -sum;
        const size_t *undone = sum ? bb_map_find(&by_sum, &inverse, sizeof(inverse)) : NULL;
        if (undone && !entries[i].targets.len && pairing->undoer[*undone] == BB_NO_ENTRY &&
            holds(history, i, *undone))
            pairing->undoer[*undone] = i;
        *bb_map_insert(&scratch, &by_sum, &sum, sizeof(sum)) = i;
    }
    bb_arena_release(&scratch);
}

static size_t *no_entries(struct bb_arena *arena, size_t count)
{
    size_t *indexes = bb_arena_alloc(arena, count, sizeof(*indexes));
    for (size_t i = 0; i < count; i++)
        indexes[i] = BB_NO_ENTRY;
    return indexes;
}

int bb_history_pair(struct bb_arena *arena, struct bb_history *history,
                    const struct bb_texts *commits, struct bb_undos *undos, struct bb_error *err)
{
    *undos = (struct bb_undos){0};
    size_t *indexes = no_entries(arena, commits->len);
    /* Newest first, as a rule, so that one walk reads all that is off the branch. */
    for (size_t i = commits->len; i-- > 0;)
        if (bb_history_locate(history, commits->items[i], &indexes[i], err) < 0)
            return -1;
    size_t len = history->entries.len;
    struct pairing pairing = {history, no_entries(arena, len), no_entries(arena, len)};
    for (size_t i = 0; i < commits->len; i++)
        pairing.place[indexes[i]] = i;
    pair_by_message(&pairing);
    pair_by_patch(&pairing);
    for (size_t i = 0; i < commits->len; i++)
        if (pairing.undoer[indexes[i]] != BB_NO_ENTRY)
            BB_PUSH(arena, undos, (struct bb_undo){i, pairing.place[pairing.undoer[indexes[i]]]});
    return 0;
}

/* A story is a set of entries: some landings, and all that undid them or did them again. */
static void add_earlier(const struct bb_history *history, bool *story)
{
    for (size_t i = history->entries.len; i-- > 0;) {
        const struct bb_history_entry *entry = &history->entries.items[i];
        if (story[i] && entry->relands != BB_NO_ENTRY) {
            story[entry->relands] = true;
            continue;
        }
        for (size_t k = 0; story[i] && k < entry->targets.len; k++)
            story[entry->targets.items[k]] = true;
    }
}

/* One revert can undo several changes, so a reland belongs with its landing, not its revert. */
static bool continues(const struct bb_history_entry *entry, const bool *story)
{
    if (entry->relands != BB_NO_ENTRY)
        return story[entry->relands];
    BB_EACH (const size_t, target, &entry->targets)
        if (story[*target])
            return true;
    return false;
}

static void complete_story(struct bb_history *history, bool *story)
{
    add_earlier(history, story);
    for (size_t i = 0; i < history->entries.len; i++) {
        const struct bb_history_entry *entry = &history->entries.items[i];
        story[i] |= entry->on_branch && continues(entry, story);
        if (story[i])
            link_by_patch(history, i, true);
    }
}

/* Its merges are in it only for the sake of their reverts. */
static bool *story_of(struct bb_arena *arena, struct bb_history *history, size_t index)
{
    const struct bb_history_entry *entries = history->entries.items;
    bool *story = bb_arena_alloc(arena, history->entries.len, sizeof(*story));
    link_by_patch(history, index, false);
    story[index] = true;
    for (size_t at = entries[index].merge; at != BB_NO_ENTRY; at = entries[at].merge)
        story[at] = entries[at].parents.len > 1 && !entries[at].targets.len;
    complete_story(history, story);
    for (size_t at = entries[index].merge; at != BB_NO_ENTRY; at = entries[at].merge)
        story[at] = false;
    return story;
}

int bb_history_fixes(struct bb_arena *arena, struct bb_history *history, const char *culprit,
                     const char *bad, struct bb_changes *fixes, struct bb_error *err)
{
    *fixes = (struct bb_changes){0};
    size_t index = 0;
    size_t end = 0;
    if (bb_history_locate(history, culprit, &index, err) < 0 ||
        bb_history_locate(history, bad ? bad : culprit, &end, err) < 0)
        return -1;
    const bool *story = story_of(arena, history, index);
    const struct bb_history_entry *entries = history->entries.items;
    for (size_t i = 0; i < history->entries.len; i++) {
        bool later = entries[index].on_branch ? i > index : entries[i].time > entries[index].time;
        if (story[i] && later && entries[i].on_branch &&
            entries[i].undoes != entries[index].undoes && !holds(history, end, i) &&
            push_change(arena, history, i, fixes, err) < 0)
            return -1;
    }
    return 0;
}

static bool *story_of_pr(struct bb_arena *arena, struct bb_history *history, int64_t pr)
{
    const char *digits = bb_text_format(arena, "%lld", (long long)pr);
    bool *story = bb_arena_alloc(arena, history->entries.len, sizeof(*story));
    for (size_t i = 0; i < history->entries.len; i++) {
        const struct bb_history_entry *entry = &history->entries.items[i];
        const struct bb_message *message = &entry->message;
        /* The reverts of a merged branch name its commits more often than its merge. */
        bool inside = entry->reverted_by != BB_NO_ENTRY || entry->targets.len;
        bool own = bb_text_equal((inside ? pr_message(history, i) : message)->pr, digits);
        bool unlinked =
            !entry->targets.len && message->kind == BB_MESSAGE_REVERT &&
            (bb_texts_contain(&message->prs, digits) || bb_text_equal(message->inner_pr, digits));
        story[i] = entry->on_branch && (own || unlinked);
        if (story[i])
            link_by_patch(history, i, false);
    }
    complete_story(history, story);
    return story;
}

int bb_history_landings(struct bb_arena *arena, struct bb_history *history, const char *commit,
                        int64_t pr, struct bb_landings *landings, struct bb_error *err)
{
    *landings = (struct bb_landings){0};
    size_t index = 0;
    if (bb_history_locate(history, commit ? commit : history->tip, &index, err) < 0)
        return -1;
    const bool *story = commit ? story_of(arena, history, index) : story_of_pr(arena, history, pr);
    for (size_t i = 0; i < history->entries.len; i++) {
        const struct bb_history_entry *entry = &history->entries.items[i];
        if (!story[i])
            continue;
        struct bb_landing landing = {.time = entry->time};
        if (entry->undoes)
            landing.kind = BB_LANDING_REVERT;
        else if (entry->targets.len)
            landing.kind = BB_LANDING_RELAND;
        if (change_at(arena, history, i, &landing.change, err) < 0)
            return -1;
        BB_PUSH(arena, landings, landing);
    }
    return 0;
}
