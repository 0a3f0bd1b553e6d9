/* Which of the packages that moved are at fault. They are put in a row, the likeliest first and
 * each after those that it forces to move, so that any start of the row can be installed. Halving
 * finds the shortest start that fails. Its last package is needed for the failure, and if that
 * alone does not fail, halving again finds its partner. */
#include "diagnosis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PARTNERS_MAX = 4,
    CULPRITS_MAX = 4, /* of one break */
};

/* Shares of suspicion. What no clue takes is spread evenly. */
static const double IN_INNERMOST_FRAME = 0.5, IN_ERROR = 0.4, IN_OTHER_FRAME = 0.1, UNNAMED = 0.3;

/* Sets of moves are arrays of flags. */
struct package_search {
    struct bb_diagnosis *d;
    struct bb_break *b;
    struct bb_moves moves;
    struct bb_candidate base; /* the other components */
    bool follow;              /* the packages follow the base's upstream unless they are named */
    double *weights;
    BB_VEC(size_t) row;
    BB_VEC(size_t) needed; /* the answer */
};

static int by_package(const void *name, const void *move)
{
    return strcmp(name, ((const struct bb_move *)move)->package);
}

/* The move's place, or `moves->len`. */
static size_t find_move(const struct bb_moves *moves, const char *package)
{
    const struct bb_move *found =
        moves->len ? bsearch(package, moves->items, moves->len, sizeof(*found), by_package) : NULL;
    return found ? (size_t)(found - moves->items) : moves->len;
}

static bool *new_set(struct bb_diagnosis *d, const struct bb_moves *moves)
{
    return bb_arena_alloc(d->arena, moves->len + 1, sizeof(bool));
}

static void move_with_forced(const struct bb_moves *moves, size_t move, bool *moved)
{
    if (moved[move] || move == moves->len)
        return;
    moved[move] = true;
    BB_EACH (const char *const, forced, &moves->items[move].forces)
        move_with_forced(moves, find_move(moves, *forced), moved);
}

/* All the moves that can be made without these packages. */
static bool *all_but(struct bb_diagnosis *d, const struct bb_moves *moves,
                     const struct bb_texts *held)
{
    bool *moved = new_set(d, moves);
    for (size_t i = 0; i <= moves->len; i++)
        moved[i] = i == moves->len || !bb_texts_contain(held, moves->items[i].package);
    for (bool changed = held->len > 0; changed;) {
        changed = false;
        for (size_t i = 0; i < moves->len; i++)
            BB_EACH (const char *const, forced, &moves->items[i].forces)
                if (moved[i] && !moved[find_move(moves, *forced)]) {
                    moved[i] = false;
                    changed = true;
                }
    }
    return moved;
}

static struct bb_revision revision_at(const char *package, const char *value)
{
    bool is_commit = bb_text_is_hex(value, 40, 64);
    return (struct bb_revision){.component = {BB_PACKAGE, package},
                                .commit = is_commit ? value : NULL,
                                .version = is_commit ? NULL : value,
                                .from = is_commit ? BB_FROM_BUILD : BB_FROM_WHEEL};
}

static struct bb_candidate environment(const struct package_search *p, const bool *moved)
{
    struct bb_candidate candidate = {0};
    for (size_t i = 0; i < p->moves.len; i++) {
        const struct bb_move *move = &p->moves.items[i];
        struct bb_revision revision =
            revision_at(move->package, moved[i] ? move->after : move->before);
        revision.yields = !p->follow;
        if (moved[i] == p->follow)
            BB_PUSH(p->d->arena, &candidate.revisions, revision);
    }
    BB_EACH (const struct bb_revision, revision, &p->base.revisions)
        if (!bb_candidate_find(&candidate, revision->component))
            candidate = bb_candidate_with(p->d->arena, candidate, *revision);
    return candidate;
}

struct bb_candidate bb_hold_back(struct bb_diagnosis *d, struct bb_candidate candidate,
                                 const struct bb_texts *packages)
{
    struct package_search p = {.d = d, .moves = d->facts->moves, .base = candidate};
    return environment(&p, packages ? all_but(d, &p.moves, packages) : new_set(d, &p.moves));
}

static enum bb_seen try_moves(struct package_search *p, const bool *moved)
{
    struct bb_candidate candidate = environment(p, moved);
    return bb_try_candidate(p->d, p->b, &candidate);
}

static bool has_word(const char *text, const char *word)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    size_t len = strlen(word);
    for (const char *at = text && len ? strstr(text, word) : NULL; at; at = strstr(at + 1, word))
        if ((at == text || !strchr(letters, at[-1])) && (!at[len] || !strchr(letters, at[len])))
            return true;
    return false;
}

static double suspicion_of(const struct bb_failure *failure, const struct bb_move *move)
{
    double share = 0;
    BB_EACH (const char *const, module, &move->imports) {
        if (has_word(failure->summary, *module))
            share = fmax(share, IN_ERROR);
        BB_EACH (const struct bb_frame, frame, &failure->frames)
            if (has_word(frame->path, *module) || has_word(frame->code, *module))
                share = fmax(share,
                             frame == failure->frames.items ? IN_INNERMOST_FRAME : IN_OTHER_FRAME);
    }
    return share;
}

static void place(struct package_search *p, size_t move, bool *placed)
{
    if (placed[move] || move == p->moves.len)
        return;
    placed[move] = true;
    BB_EACH (const char *const, forced, &p->moves.items[move].forces)
        place(p, find_move(&p->moves, *forced), placed);
    BB_PUSH(p->d->arena, &p->row, move);
}

static void line_up(struct package_search *p, const bool *allowed)
{
    bool *placed = new_set(p->d, &p->moves);
    p->weights = bb_arena_alloc(p->d->arena, p->moves.len, sizeof(*p->weights));
    p->row.len = p->needed.len = 0;
    for (size_t i = 0; i < p->moves.len; i++) {
        p->weights[i] =
            suspicion_of(&p->b->failure, &p->moves.items[i]) + UNNAMED / (double)p->moves.len;
        placed[i] = !allowed[i];
    }
    for (;;) {
        size_t best = p->moves.len;
        for (size_t i = 0; i < p->moves.len; i++)
            if (!placed[i] && (best == p->moves.len || p->weights[i] > p->weights[best]))
                best = i;
        if (best == p->moves.len)
            return;
        place(p, best, placed);
    }
}

/* The needed moves but for the one at `except`, and the first `count` of the row. */
static bool *moves_of(struct package_search *p, size_t except, size_t count)
{
    bool *moved = new_set(p->d, &p->moves);
    for (size_t i = 0; i < p->needed.len; i++)
        if (i != except)
            move_with_forced(&p->moves, p->needed.items[i], moved);
    for (size_t i = 0; i < count; i++)
        move_with_forced(&p->moves, p->row.items[i], moved);
    return moved;
}

/* The cut between `low` and `high` that best halves the suspicion, or `high` if there is none. */
static size_t choose_cut(struct package_search *p, size_t low, size_t high)
{
    const bool *fixed = moves_of(p, SIZE_MAX, 0);
    bool *moved = moves_of(p, SIZE_MAX, low);
    double total = 0, before = 0, best_gap = INFINITY;
    size_t best = high;
    for (size_t i = low; i < high; i++)
        total += fixed[p->row.items[i]] ? 0 : p->weights[p->row.items[i]];
    for (size_t cut = low + 1; cut < high; cut++) {
        size_t last = p->row.items[cut - 1];
        move_with_forced(&p->moves, last, moved);
        before += fixed[last] ? 0 : p->weights[last];
        /* Packages that force each other stay together. */
        bool parts_them = moved[p->row.items[cut]] && !fixed[p->row.items[cut]];
        if (!fixed[last] && !parts_them && !moved[p->row.items[high - 1]] &&
            fabs(total - 2 * before) < best_gap) {
            best_gap = fabs(total - 2 * before);
            best = cut;
        }
    }
    return best;
}

/* Fills in `needed`, given that all the allowed moves fail and that none passes. A set that cannot
 * be tested counts as one that does not fail: what comes of it is tried again, and then proven. */
static bool find_needed(struct package_search *p, const bool *allowed)
{
    line_up(p, allowed);
    for (size_t high = p->row.len; high && p->needed.len < PARTNERS_MAX;) {
        size_t low = 0;
        for (size_t cut; (cut = choose_cut(p, low, high)) != high;) {
            enum bb_seen seen = try_moves(p, moves_of(p, SIZE_MAX, cut));
            if (seen == BB_SEEN_WAITING)
                return false;
            *(seen == BB_SEEN_PRESENT ? &high : &low) = cut;
        }
        size_t found = p->row.items[high - 1];
        BB_PUSH(p->d->arena, &p->needed, found);
        enum bb_seen enough = try_moves(p, moves_of(p, SIZE_MAX, 0));
        if (enough == BB_SEEN_WAITING)
            return false;
        high = enough == BB_SEEN_PRESENT ? 0 : low;
    }
    for (size_t i = 0; p->needed.len > 1 && i < p->needed.len;) {
        enum bb_seen without = try_moves(p, moves_of(p, i, 0));
        if (without == BB_SEEN_WAITING)
            return false;
        if (without == BB_SEEN_PRESENT)
            p->needed.items[i] = p->needed.items[--p->needed.len];
        else
            i++;
    }
    return true;
}

/* Shows, for each needed move from `first` on, that the failure goes away without it. */
static bool prove_partners(struct package_search *p, size_t first, struct bb_finding *finding)
{
    struct bb_candidate failing = environment(p, moves_of(p, SIZE_MAX, 0));
    for (size_t i = first; i < p->needed.len; i++) {
        const struct bb_move *move = &p->moves.items[p->needed.items[i]];
        enum bb_proved proved =
            bb_prove(p->d, p->b, failing, environment(p, moves_of(p, i, 0)), true, NULL);
        if (proved == BB_PROVED_WAITING)
            return false;
        if (proved != BB_PROVED)
            continue;
        BB_PUSH(p->d->arena, &finding->together_with, move->package);
        bb_say(p->d, &finding->grounds, BB_SAY_NEEDS_PARTNER, move->package, move->after,
               move->before);
    }
    return true;
}

static enum bb_searched blame_moves(struct package_search *p, const bool *allowed,
                                    struct bb_finding *finding)
{
    if (!find_needed(p, allowed))
        return BB_SEARCH_WAITING;
    if (!p->needed.len)
        return BB_SEARCH_GONE;
    enum bb_searched searched = bb_blame_package(p->d, p->b, &p->moves.items[p->needed.items[0]],
                                                 environment(p, moves_of(p, SIZE_MAX, 0)), finding);
    return searched == BB_SEARCH_DONE && !finding->open && !prove_partners(p, 1, finding)
               ? BB_SEARCH_WAITING
               : searched;
}

static const char *follower_in(const struct bb_trial *trial, const char *package)
{
    const char *sibling = bb_mentions_find(&trial->siblings, package);
    return sibling ? sibling : bb_mentions_find(&trial->required, package);
}

static struct bb_texts list_followers(struct bb_diagnosis *d, const struct bb_trial *trial,
                                      const struct bb_trial *other)
{
    const struct bb_mentions *lists[] = {&trial->siblings, &trial->required};
    struct bb_texts names = {0};
    for (size_t i = 0; i < BB_COUNT(lists); i++)
        BB_EACH (const struct bb_mention, follower, lists[i])
            if (!bb_text_equal(follower_in(trial, follower->name),
                               follower_in(other, follower->name)))
                bb_texts_add(d->arena, &names, follower->name);
    bb_texts_sort(&names);
    return names;
}

struct bb_candidate bb_with_followers(struct bb_diagnosis *d, struct bb_candidate candidate,
                                      const struct bb_trial *trial, const struct bb_trial *other)
{
    struct bb_texts names = list_followers(d, trial, other);
    BB_EACH (const char *, name, &names)
        candidate =
            bb_candidate_with(d->arena, candidate, revision_at(*name, follower_in(trial, *name)));
    return candidate;
}

enum bb_searched bb_blame_followers(struct bb_diagnosis *d, struct bb_break *b,
                                    const struct bb_trial *passing, const struct bb_trial *failing,
                                    struct bb_finding *finding)
{
    struct package_search p = {.d = d, .b = b, .base = bb_code_of(passing), .follow = true};
    struct bb_texts names = list_followers(d, failing, passing);
    BB_EACH (const char *, name, &names)
        if (follower_in(passing, *name))
            BB_PUSH(d->arena, &p.moves,
                    (struct bb_move){.package = *name,
                                     .before = follower_in(passing, *name),
                                     .after = follower_in(failing, *name),
                                     .imports = {.items = name, .len = 1}});
    if (!p.moves.len || d->facts->plain_only)
        return BB_SEARCH_GONE;
    /* A sibling may fail only because it was made for another upstream. So the failure must both
     * come with the new followers and go with the old ones. */
    const bool *all = all_but(d, &p.moves, &(struct bb_texts){0});
    struct bb_candidate reverse = bb_with_followers(d, bb_code_of(failing), passing, failing);
    enum bb_seen seen = try_moves(&p, all);
    if (seen == BB_SEEN_PRESENT && (seen = bb_try_candidate(d, b, &reverse)) == BB_SEEN_ABSENT) {
        struct bb_finding found = *finding;
        enum bb_searched searched = blame_moves(&p, all, &found);
        if (searched != BB_SEARCH_DONE && searched != BB_SEARCH_WAITING)
            return BB_SEARCH_GONE;
        *finding = found;
        return searched;
    }
    return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
}

/* The upstream is at fault, though perhaps only beside a package that moved with it. */
static bool blame_upstream_and_partners(struct bb_diagnosis *d, struct bb_break *b,
                                        struct bb_candidate bad, const struct bb_texts *held)
{
    struct package_search p = {.d = d, .b = b, .moves = d->facts->moves, .base = bad};
    size_t first = b->findings.len;
    if (!bb_blame_upstream(d, b, bb_hold_back(d, (struct bb_candidate){0}, held)))
        return false;
    struct bb_finding *finding = first < b->findings.len ? &b->findings.items[first] : NULL;
    if (!finding || held->len || !p.moves.len ||
        !bb_text_equal(finding->package, d->facts->upstream))
        return true;
    d->optional = true;
    enum bb_seen alone = try_moves(&p, new_set(d, &p.moves));
    if (alone != BB_SEEN_ABSENT)
        return alone != BB_SEEN_WAITING;
    return find_needed(&p, all_but(d, &p.moves, held)) && prove_partners(&p, 0, finding);
}

/* Blames one package after another for as long as the rest fail beside the search's base, and adds
 * each to `held`. BB_SEARCH_GONE means that the rest do not fail. */
static enum bb_searched blame_packages(struct package_search *p, const struct bb_candidate *good,
                                       struct bb_texts *held)
{
    struct bb_diagnosis *d = p->d;
    struct bb_break *b = p->b;
    const struct bb_axis *range = d->facts->range;
    for (size_t found = 0; found < CULPRITS_MAX; found++) {
        const bool *allowed = all_but(d, &p->moves, held);
        enum bb_seen seen = try_moves(p, allowed);
        if (seen == BB_SEEN_WAITING)
            return BB_SEARCH_WAITING;
        if (seen != BB_SEEN_PRESENT)
            break;
        struct bb_finding *finding = bb_add_finding(d, b, BB_CAUSE_DEPENDENCY);
        seen = bb_try_candidate(d, b, good);
        if (seen == BB_SEEN_WAITING)
            return BB_SEARCH_WAITING;
        if (seen == BB_SEEN_PRESENT) {
            struct bb_scope scope = {.axis = range, .rest = *good};
            return bb_explain_good_end(d, b, range ? &scope : NULL, good, finding)
                       ? BB_SEARCH_DONE
                       : BB_SEARCH_WAITING;
        }
        enum bb_searched searched = blame_moves(p, allowed, finding);
        if (searched == BB_SEARCH_WAITING ||
            (searched != BB_SEARCH_DONE && bb_withdraw(d, b, 0, finding) == BB_SEARCH_WAITING))
            return BB_SEARCH_WAITING;
        if (finding->open || !p->needed.len)
            return BB_SEARCH_DONE;
        d->optional = false;
        BB_PUSH(d->arena, held, p->moves.items[p->needed.items[0]].package);
    }
    return BB_SEARCH_GONE;
}

/* The old upstream could not be installed with some of the new packages, so they have not been
 * tried. If the new upstream passes without them, the packages are searched beside it. */
static enum bb_searched blame_newly_allowed(struct package_search *p,
                                            const struct bb_candidate *good,
                                            const struct bb_candidate *bad, struct bb_texts *held)
{
    struct bb_texts untried = bb_texts_copy(p->d->arena, held);
    BB_EACH (const struct bb_move, move, &p->moves)
        if (move->needs_upstream)
            bb_texts_add(p->d->arena, &untried, move->package);
    if (untried.len == held->len)
        return BB_SEARCH_GONE;
    p->base = bb_candidate_with(p->d->arena, p->base, *bb_candidate_find(bad, BB_THE_UPSTREAM));
    enum bb_seen seen = try_moves(p, all_but(p->d, &p->moves, &untried));
    if (seen == BB_SEEN_ABSENT)
        return blame_packages(p, good, held);
    return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
}

bool bb_blame_roll(struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_case *facts = d->facts;
    struct bb_candidate good, bad;
    bool has_good = bb_end_candidate(d, b, false, &good);
    bb_end_candidate(d, b, true, &bad);
    bool upstream_moved = facts->range && !(bb_text_equal(facts->good.commit, facts->bad.commit) &&
                                            bb_text_equal(facts->good.version, facts->bad.version));
    if (upstream_moved && (!facts->moves.len || !has_good))
        return bb_blame_upstream(d, b, bb_hold_back(d, (struct bb_candidate){0}, &b->held));

    /* With the upstream at its good end, whatever fails is the packages' doing. */
    struct package_search p = {.d = d, .b = b, .moves = facts->moves};
    struct bb_texts held = bb_texts_copy(d->arena, &b->held);
    if (facts->range)
        p.base = bb_candidate_with(d->arena, p.base, *bb_candidate_find(&good, BB_THE_UPSTREAM));
    enum bb_searched searched = blame_packages(&p, &good, &held);
    if (searched == BB_SEARCH_GONE && upstream_moved)
        searched = blame_newly_allowed(&p, &good, &bad, &held);
    if (searched != BB_SEARCH_GONE || !upstream_moved)
        return searched != BB_SEARCH_WAITING;
    struct bb_candidate rest = bb_hold_back(d, bad, &held);
    enum bb_seen still = b->findings.len ? bb_try_candidate(d, b, &rest) : BB_SEEN_PRESENT;
    return still == BB_SEEN_PRESENT ? blame_upstream_and_partners(d, b, bad, &held)
                                    : still != BB_SEEN_WAITING;
}
