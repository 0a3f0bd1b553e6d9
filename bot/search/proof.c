/* However likely a cause is, it is named only after a controlled comparison: the commit against its
 * parents, all built here or all on one published wheel; or a wheel against its commit's build. */
#include "inquiry.h"

#include <math.h>

static bool was_seen(const struct inquiry *inquiry, size_t commit, size_t wheel, bool failing)
{
    bool seen = false;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code) {
        if (known->mixed || known->wheel != wheel)
            continue;
        if (known->strays)
            return false;
        if (known->present)
            return failing;
        seen |= !failing && known->absent;
    }
    return seen;
}

/* The probe may have to be made at another commit with the same code, if this one is skipped. */
static bool reach_code(const struct inquiry *inquiry, size_t commit, size_t wheel,
                       struct bb_probe *probe)
{
    if (bb_reach_probe(inquiry, commit, wheel, probe))
        return true;
    for (size_t i = 0; inquiry->search->commits[commit].skipped && i < inquiry->lineage.count; i++)
        if (inquiry->lineage.code[i] == inquiry->lineage.code[commit] &&
            bb_reach_probe(inquiry, i, wheel, probe))
            return true;
    return false;
}

static void require(const struct inquiry *inquiry, struct proof *proof, size_t commit, size_t wheel,
                    bool failing)
{
    if (was_seen(inquiry, commit, wheel, failing))
        return;
    struct bb_probe probe;
    if (!reach_code(inquiry, commit, wheel, &probe)) {
        proof->possible = false;
        return;
    }
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    if (known && (known->present || known->strays || known->clean)) {
        proof->possible = false;
        return;
    }
    BB_PUSH(inquiry->arena, &proof->missing, probe);
    proof->cost += bb_reach_cost(inquiry, probe) + inquiry->costs.run;
}

static struct proof compare_with_parents(const struct inquiry *inquiry, size_t at, size_t wheel)
{
    const struct bb_search_commit *commit = &inquiry->search->commits[at];
    bool find_fix = inquiry->search->find_fix;
    struct proof proof = {.possible = true};
    require(inquiry, &proof, at, wheel, !find_fix);
    for (size_t p = 0; p < commit->parent_count; p++)
        require(inquiry, &proof, commit->parents[p], wheel, find_fix);
    return proof;
}

static struct proof compare_with_build(const struct inquiry *inquiry, size_t wheel)
{
    struct proof proof = {.possible = true};
    require(inquiry, &proof, wheel, wheel, true);
    require(inquiry, &proof, wheel, BB_NO_COMMIT, false);
    return proof;
}

struct proof bb_proof_plan(const struct inquiry *inquiry, const struct cause *cause)
{
    const struct bb_search *search = inquiry->search;
    size_t at = cause->commit;
    if (cause->kind == CAUSE_WHEELS && !search->find_fix)
        return compare_with_build(inquiry, at);
    if (cause->kind == CAUSE_WHEELS || cause->kind == CAUSE_ALWAYS ||
        !search->commits[at].parent_count)
        return (struct proof){.possible = false};
    struct proof best = compare_with_parents(inquiry, at, BB_NO_COMMIT);
    for (size_t i = 0; i < search->commit_count; i++) {
        if (!search->commits[i].published ||
            inquiry->lineage.binary[i] != inquiry->lineage.binary[at])
            continue;
        struct proof other = compare_with_parents(inquiry, at, i);
        if (other.possible && (!best.possible || other.cost < best.cost))
            best = other;
    }
    return best;
}

bool bb_proof_complete(const struct inquiry *inquiry, const struct cause *cause)
{
    struct proof proof = bb_proof_plan(inquiry, cause);
    return proof.possible && !proof.missing.len;
}

/* The two sides were chosen before these runs, so the size of the range does not dilute them. Were
 * both alike, a turn would come out right with a chance of at most 1/4, whatever the rate of a
 * flake. That holds for one attempt, and one that goes wrong marks the failure as flaky. A merge
 * has parents that its proof does not run. */
double bb_proof_confidence(const struct inquiry *inquiry, const struct cause *cause)
{
    const struct bb_search_commit *commit = &inquiry->search->commits[cause->commit];
    if (inquiry->flaky || inquiry->strays || cause->kind == CAUSE_WHEELS ||
        commit->parent_count != 1)
        return 0;
    unsigned turns = 0;
    const struct candidate *newer = inquiry->by_code[inquiry->lineage.code[cause->commit]];
    for (; newer; newer = newer->same_code) {
        const struct candidate *older = inquiry->by_code[inquiry->lineage.code[commit->parents[0]]];
        for (; older; older = older->same_code)
            if (bb_evidence_counts(newer) && bb_evidence_counts(older) &&
                newer->wheel == older->wheel && !newer->present != !older->present)
                turns = BB_MAX(turns, BB_MIN(newer->in_proof, older->in_proof));
    }
    return 1 - pow(4, -(double)turns);
}
