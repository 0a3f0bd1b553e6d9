/* Weighs the ties between upstream changes and the downstream's. */
#include "bisectbot/app/companions.h"

#include "bisectbot/git/checkout.h"
#include "bisectbot/git/history.h"
#include "bisectbot/git/program.h"
#include "bisectbot/github/issues.h"
#include "bisectbot/github/pulls.h"
#include "bisectbot/pin/pull_pins.h"
#include "blame.h"
#include "citations.h"

#include <inttypes.h>
#include <stdlib.h>

/* A change's weight is the sum for its kinds of evidence, less what counts against it. */
enum {
    WEIGHT_PIN = 100,
    WEIGHT_CROSS_REFERENCE = 45,
    AGAINST_UNMERGED = 30,
    AGAINST_REVERT = 60,
    COMPANIONS_MAX = 10,
    ASKED_MAX = 5, /* upstream pull requests, of GitHub */
};

static const int citation_weights[] = {
    [BB_CITATION_TITLE] = 50,
    [BB_CITATION_COMMIT] = 60,
    [BB_CITATION_NUMBER] = 70,
    [BB_CITATION_LINK] = 90,
};

struct bb_companion_finder {
    struct bb_arena arena;
    const struct bb_context *context;
    const char *upstream, *downstream;
    bool loaded;
    struct bb_repo *repo;
    struct bb_history *history; /* NULL where there is no commit */
    struct bb_citations citations;
    struct bb_pull_pins pins;
    struct bb_github *github; /* NULL where it cannot be asked */
};

struct tie {
    const char *commit; /* in the history of HEAD */
    const char *head;   /* of a pull request that is not */
    int64_t pr;
    size_t order;
    int by_pin, by_message, by_reference;
    const char *pin_evidence, *message_evidence, *reference_evidence;
    bool undoes, closed;
};

struct ties {
    struct tie *items;
    size_t len, cap;
};

struct bb_companion_finder *bb_companion_finder_new(const struct bb_context *context,
                                                    const char *upstream, const char *downstream)
{
    struct bb_companion_finder *finder = bb_alloc(1, sizeof(*finder));
    const struct bb_config *config = context->config;
    finder->context = context;
    finder->upstream = bb_text_copy(&finder->arena, upstream ? upstream : config->upstream.github);
    if (!finder->upstream && config->upstream.repo)
        finder->upstream = bb_git_url_slug(&finder->arena, config->upstream.repo);
    finder->downstream = bb_text_copy(&finder->arena, downstream);
    return finder;
}

void bb_companion_finder_free(struct bb_companion_finder *finder)
{
    if (!finder)
        return;
    bb_github_free(finder->github);
    bb_history_free(finder->history);
    bb_repo_free(finder->repo);
    bb_arena_release(&finder->arena);
    free(finder);
}

/* Companions add to an answer, and must never cost one. Only an interruption stays an error. */
static int tolerate(struct bb_companion_finder *finder, int status, const char *what,
                    const struct bb_error *err)
{
    if (status == 0 || err->kind == BB_ERROR_CANCELLED)
        return status;
    bb_warn(&finder->context->sink, "cannot search %s for changes that depend on the upstream: %s",
            what, bb_error_line(&finder->arena, err));
    return 0;
}

static void connect_github(struct bb_companion_finder *finder)
{
    struct bb_github_access access;
    struct bb_error unusable;
    if (!finder->upstream || !finder->downstream ||
        bb_github_access_from_env(&finder->arena, finder->downstream, &access, &unusable) < 0 ||
        !bb_github_has_credentials(&access))
        return;
    finder->github = bb_github_new(finder->context->loop, &finder->context->sink, &access);
    bb_github_set_patience(finder->github, BB_PATIENCE_NONE);
}

static int load(struct bb_companion_finder *finder, struct bb_error *err)
{
    struct bb_arena *arena = &finder->arena;
    const struct bb_context *context = finder->context;
    const char *head = NULL;
    if (finder->loaded)
        return 0;
    finder->loaded = true;
    if (bb_checkout_open(context, &finder->repo, err) < 0 ||
        (finder->repo && bb_repo_resolve(arena, finder->repo, "HEAD", &head, err) < 0))
        return tolerate(finder, -1, "this checkout", err);
    if (!head)
        return 0;
    if (!finder->downstream)
        finder->downstream = bb_repo_slug(arena, finder->repo);
    finder->history = bb_history_new(finder->repo, head, finder->downstream);
    connect_github(finder);
    int status = bb_citations_load(arena, context, finder->upstream, finder->downstream,
                                   &finder->citations, err);
    if (tolerate(finder, status, "commit messages", err) < 0)
        return -1;
    struct bb_pull_pin_options options = {context->loop, context->sink, context->state_dir,
                                          context->config->pin.pull_request_file};
    status =
        options.file ? bb_pull_pins_load(arena, finder->repo, &options, &finder->pins, err) : 0;
    return tolerate(finder, status, "pull requests", err);
}

static struct tie *tie_for(struct bb_arena *arena, struct ties *ties, const char *commit,
                           int64_t pr)
{
    BB_EACH (struct tie, tie, ties)
        if (commit ? bb_text_equal(tie->commit, commit) : tie->pr == pr)
            return tie;
    struct tie fresh = {.commit = commit, .pr = pr, .order = ties->len};
    BB_PUSH(arena, ties, fresh);
    return &ties->items[ties->len - 1];
}

static const char *name_of(struct bb_arena *arena, const struct bb_companion_finder *finder,
                           int64_t pr)
{
    return bb_text_format(arena, "%s#%" PRId64, finder->upstream ? finder->upstream : "upstream ",
                          pr);
}

static void tie_by_messages(struct bb_arena *arena, const struct bb_companion_finder *finder,
                            const struct bb_change *upstream, struct ties *ties)
{
    struct bb_citation_list citations = bb_citations_of(arena, &finder->citations, upstream);
    BB_EACH (const struct bb_citation, citation, &citations) {
        struct tie *tie = tie_for(arena, ties, citation->commit, citation->pr);
        tie->undoes = citation->undoes;
        if (citation_weights[citation->kind] <= tie->by_message)
            continue;
        tie->by_message = citation_weights[citation->kind];
        tie->message_evidence = bb_text_format(arena, "its message says \"%s\"", citation->line);
    }
}

static void tie_by_pins(struct bb_arena *arena, const struct bb_companion_finder *finder,
                        const struct bb_change *upstream, struct ties *ties)
{
    BB_EACH (const struct bb_pull_pin, pin, &finder->pins) {
        if (pin->upstream_pr != upstream->pr)
            continue;
        const char *commit = bb_citations_merged(&finder->citations, pin->pr, pin->head);
        if (!commit && !pin->pr)
            continue;
        struct tie *tie = tie_for(arena, ties, commit, pin->pr);
        tie->pr = pin->pr ? pin->pr : tie->pr;
        tie->head = pin->head;
        tie->closed = pin->closed;
        tie->by_pin = WEIGHT_PIN;
        tie->pin_evidence = bb_text_format(arena, "%s on its branch named %s", pin->path,
                                           name_of(arena, finder, upstream->pr));
    }
}

/* After one failure, GitHub is left alone. */
static int give_up_github(struct bb_companion_finder *finder, const struct bb_error *err)
{
    bb_github_free(finder->github);
    finder->github = NULL;
    return tolerate(finder, -1, "GitHub's cross-references", err);
}

static int tie_by_references(struct bb_arena *arena, struct bb_companion_finder *finder,
                             const struct bb_change *upstream, struct ties *ties,
                             struct bb_error *err)
{
    struct bb_issues sources;
    const char *repo = upstream->repo ? upstream->repo : finder->upstream;
    if (bb_github_cross_references(arena, finder->github, repo, upstream->pr, &sources, err) < 0)
        return give_up_github(finder, err);
    BB_EACH (const struct bb_issue, source, &sources) {
        /* The bot's own pull request mentions whatever blocks a roll. */
        if (!source->is_pull || source->by_bot ||
            !bb_github_same_name(source->repo, finder->downstream))
            continue;
        const char *commit = bb_citations_merged(&finder->citations, source->number, NULL);
        struct tie *tie = tie_for(arena, ties, commit, source->number);
        tie->closed = !source->open;
        tie->by_reference = WEIGHT_CROSS_REFERENCE;
        tie->reference_evidence =
            bb_text_format(arena, "it mentions %s on GitHub", name_of(arena, finder, upstream->pr));
    }
    return 0;
}

static int weight_of(const struct tie *tie)
{
    return tie->by_pin + tie->by_message + tie->by_reference -
           (tie->commit ? 0 : AGAINST_UNMERGED) - (tie->undoes ? AGAINST_REVERT : 0);
}

/* Among equals the older is likelier: later pull requests were stacked on it, or repeat it. */
static int likeliest_first(const void *a, const void *b)
{
    const struct tie *left = a;
    const struct tie *right = b;
    if (weight_of(left) != weight_of(right))
        return weight_of(right) - weight_of(left);
    if (left->pr != right->pr)
        return left->pr < right->pr ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static void rank(struct ties *ties)
{
    if (ties->len)
        qsort(ties->items, ties->len, sizeof(*ties->items), likeliest_first);
}

static const char *standing_revert(struct bb_arena *arena, const struct bb_companion_finder *finder,
                                   const char *commit)
{
    const char *revert = NULL;
    struct bb_error unreadable;
    if (bb_repo_is_shallow(finder->repo) ||
        bb_history_standing_revert(arena, finder->history, commit, &revert, &unreadable) < 0)
        return NULL;
    return revert;
}

static struct bb_change describe_commit(struct bb_arena *arena,
                                        const struct bb_companion_finder *finder,
                                        const char *commit)
{
    struct bb_change change;
    struct bb_error unreadable;
    if (bb_history_change(arena, finder->history, commit, &change, &unreadable) == 0)
        return change;
    return (struct bb_change){.commit = bb_text_copy(arena, commit),
                              .repo = bb_text_copy(arena, finder->downstream)};
}

/* Leaves `open` false for a pull request that was closed. */
static int describe_unmerged(struct bb_arena *arena, struct bb_companion_finder *finder,
                             const struct tie *tie, struct bb_companion *companion,
                             struct bb_error *err)
{
    companion->change = (struct bb_change){.commit = bb_text_copy(arena, tie->head),
                                           .repo = bb_text_copy(arena, finder->downstream),
                                           .pr = tie->pr};
    companion->open = !tie->closed;
    struct bb_pull pull;
    if (!finder->github)
        return 0;
    if (bb_github_pull(arena, finder->github, finder->downstream, tie->pr, &pull, err) < 0)
        return give_up_github(finder, err);
    if (pull.number) {
        companion->change.commit = pull.head_commit;
        companion->change.subject = pull.title;
        companion->open = pull.open;
    }
    return 0;
}

static const char *evidence_of(struct bb_arena *arena, const struct bb_companion_finder *finder,
                               const struct tie *tie)
{
    const char *revert = tie->commit ? standing_revert(arena, finder, tie->commit) : NULL;
    const char *parts[] = {
        tie->pin_evidence,
        tie->message_evidence,
        tie->message_evidence ? NULL : tie->reference_evidence,
        tie->commit ? NULL : "it is not merged",
        revert ? bb_text_format(arena, "it was reverted here in %.10s", revert) : NULL,
    };
    struct bb_texts said = {0};
    for (size_t i = 0; i < BB_COUNT(parts); i++)
        if (parts[i])
            BB_PUSH(arena, &said, parts[i]);
    return bb_texts_join(arena, &said, "; ");
}

static int describe_ties(struct bb_arena *arena, struct bb_companion_finder *finder,
                         const struct ties *ties, struct bb_companions *companions,
                         struct bb_error *err)
{
    for (size_t i = 0; i < ties->len && companions->len < COMPANIONS_MAX; i++) {
        const struct tie *tie = &ties->items[i];
        struct bb_companion companion = {.evidence = evidence_of(arena, finder, tie)};
        if (tie->commit)
            companion.change = describe_commit(arena, finder, tie->commit);
        else if (describe_unmerged(arena, finder, tie, &companion, err) < 0)
            return -1;
        if (tie->pr)
            companion.change.pr = tie->pr;
        if (tie->commit || companion.open)
            BB_PUSH(arena, companions, companion);
    }
    return 0;
}

static int add_blamed(struct bb_arena *arena, struct bb_companion_finder *finder,
                      const struct bb_failure *failure, struct bb_companions *companions,
                      struct bb_error *err)
{
    struct bb_blame blame;
    if (bb_blame_failure(arena, finder->context, failure, &blame, err) < 0)
        return tolerate(finder, -1, "the failing lines", err);
    if (!blame.commit)
        return 0;
    struct bb_companion companion = {
        .change = describe_commit(arena, finder, blame.commit),
        .evidence = bb_text_format(arena,
                                   "it last changed a failing line, %s:%zu, and nothing else "
                                   "ties it to the upstream",
                                   blame.path, blame.line),
    };
    BB_PUSH(arena, companions, companion);
    return 0;
}

int bb_companions_find(struct bb_arena *arena, struct bb_companion_finder *finder,
                       const struct bb_changes *upstream, const struct bb_failure *failure,
                       struct bb_companions *companions, struct bb_error *err)
{
    *companions = (struct bb_companions){0};
    if (load(finder, err) < 0)
        return -1;
    if (!finder->history)
        return 0;
    struct ties ties = {0};
    struct bb_map asked = {0};
    BB_EACH (const struct bb_change, change, upstream) {
        tie_by_pins(arena, finder, change, &ties);
        tie_by_messages(arena, finder, change, &ties);
        bool ask = finder->github && change->pr && asked.len < ASKED_MAX &&
                   ++*bb_map_insert(arena, &asked, &change->pr, sizeof(change->pr)) == 1;
        if (ask && tie_by_references(arena, finder, change, &ties, err) < 0)
            return -1;
    }
    rank(&ties);
    if (describe_ties(arena, finder, &ties, companions, err) < 0)
        return -1;
    return companions->len || !failure ? 0 : add_blamed(arena, finder, failure, companions, err);
}

int bb_companions_followers(struct bb_arena *arena, struct bb_companion_finder *finder,
                            const struct bb_changes *upstream, const char **followers,
                            struct bb_error *err)
{
    if (load(finder, err) < 0)
        return -1;
    for (size_t i = 0; i < upstream->len; i++) {
        struct ties ties = {0};
        tie_by_pins(arena, finder, &upstream->items[i], &ties);
        tie_by_messages(arena, finder, &upstream->items[i], &ties);
        rank(&ties);
        followers[i] = NULL;
        BB_EACH (const struct tie, tie, &ties)
            if (!followers[i] && tie->commit && !tie->undoes &&
                !standing_revert(arena, finder, tie->commit))
                followers[i] = bb_text_copy(arena, tie->commit);
    }
    return 0;
}
