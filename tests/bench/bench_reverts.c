/* How many of a real history's reverts are linked to what they undo, and how rightly, beside the
 * baseline of reading git's "This reverts commit" line alone. Set BENCH_CLONE to a clone. */
#include "git/history_index.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct tally {
    size_t reverts, linked, named, still_linked, right;
};

static bool share_a_commit(const struct bb_changes *some, const struct bb_changes *others)
{
    BB_EACH (const struct bb_change, one, some)
        BB_EACH (const struct bb_change, other, others)
            if (one->commit && bb_text_equal(one->commit, other->commit))
                return true;
    return false;
}

static bool names_a_target(struct bb_arena *arena, const struct bb_history *history, size_t index)
{
    const struct bb_history_entry *entry = &history->entries.items[index];
    BB_EACH (const size_t, target, &entry->targets)
        BB_EACH (const char *, hex, &entry->message.commits)
            if (bb_text_starts(bb_oid_text(arena, &history->entries.items[*target].id), *hex))
                return true;
    return false;
}

static int count(struct bb_arena *arena, struct bb_history *seeing, struct bb_history *blind,
                 size_t index, struct tally *tally, struct bb_error *err)
{
    struct bb_commit commit;
    struct bb_changes truth;
    struct bb_changes guess;
    const char *id = bb_oid_text(arena, &seeing->entries.items[index].id);
    if (bb_repo_commit(arena, seeing->repo, id, &commit, err) < 0)
        return -1;
    if (!bb_text_starts(commit.subject, "Revert \""))
        return 0;
    if (bb_history_reverts(arena, seeing, id, &truth, err) < 0 ||
        bb_history_reverts(arena, blind, id, &guess, err) < 0)
        return -1;
    bool linked = truth.len && truth.items[0].commit;
    bool named = names_a_target(arena, seeing, index);
    bool guessed = named && guess.len && guess.items[0].commit;
    bool right = guessed && share_a_commit(&truth, &guess);
    tally->reverts++;
    tally->linked += linked;
    tally->named += named;
    tally->still_linked += guessed;
    tally->right += right;
    if (!linked || guessed != right)
        printf("  %-8s %.10s %.80s\n", linked ? "wrong" : "unlinked", id, commit.subject);
    return 0;
}

static void show(const char *what, size_t part, size_t whole)
{
    printf("%-44s %4zu of %4zu  %5.1f%%\n", what, part, whole,
           whole ? 100.0 * (double)part / (double)whole : 0.0);
}

static int measure(struct bb_arena *arena, struct bb_repo *repo, const char *tip,
                   struct bb_error *err)
{
    struct bb_history *seeing = bb_history_new(repo, tip, NULL);
    struct bb_history *blind = bb_history_new(repo, tip, NULL);
    blind->ignore_named_commits = true;
    struct tally tally = {0};
    size_t last = 0;
    clock_t start = clock();
    int status = bb_history_locate(seeing, tip, &last, err);
    printf("read %zu commits in %.2f s of CPU\n", seeing->entries.len,
           (double)(clock() - start) / CLOCKS_PER_SEC);
    for (size_t i = 0; status == 0 && i <= last; i++)
        status = count(arena, seeing, blind, i, &tally, err);
    show("linked by the commit's id alone (baseline)", tally.named, tally.reverts);
    show("linked", tally.linked, tally.reverts);
    show("still linked with the id hidden", tally.still_linked, tally.named);
    show("of those, rightly", tally.right, tally.still_linked);
    bb_history_free(blind);
    bb_history_free(seeing);
    return status;
}

int main(void)
{
    const char *clone = getenv("BENCH_CLONE");
    if (!clone || !*clone) {
        puts("reverts: skipped; set BENCH_CLONE to a real clone");
        return 0;
    }
    struct bb_arena arena = {0};
    struct bb_error err;
    struct bb_repo *repo = NULL;
    const char *tip = NULL;
    int status = bb_repo_open_checkout(clone, &repo, &err);
    if (status == 0 && !repo)
        status = bb_repo_open(clone, &repo, &err);
    if (status == 0)
        status = bb_repo_resolve(&arena, repo, "HEAD", &tip, &err);
    if (status == 0)
        status = tip ? measure(&arena, repo, tip, &err) : bb_fail(&err, "%s is empty", clone);
    if (status < 0)
        printf("reverts: %s\n", bb_error_line(&arena, &err));
    bb_repo_free(repo);
    bb_arena_release(&arena);
    return status < 0;
}
