#include "inquiry.h"

#include <assert.h>

static size_t wheel_beneath(struct bb_probe probe)
{
    if (probe.from == BB_FROM_WHEEL)
        return probe.commit;
    if (probe.from == BB_FROM_OVERLAY && probe.base_from == BB_FROM_WHEEL)
        return probe.base;
    return BB_NO_COMMIT;
}

bool bb_evidence_mixed(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct lineage *lineage = &inquiry->lineage;
    return probe.from == BB_FROM_OVERLAY &&
           lineage->binary[probe.base] != lineage->binary[probe.commit];
}

struct candidate *bb_evidence_find(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct lineage *lineage = &inquiry->lineage;
    struct candidate *known = inquiry->by_code[lineage->code[probe.commit]];
    for (; known; known = known->same_code) {
        if (known->probe.from != probe.from || known->wheel != wheel_beneath(probe))
            continue;
        if (probe.from != BB_FROM_OVERLAY ||
            lineage->binary[known->probe.base] == lineage->binary[probe.base])
            return known;
    }
    return NULL;
}

static struct candidate *add(struct inquiry *inquiry, struct bb_probe probe)
{
    const struct lineage *lineage = &inquiry->lineage;
    assert(probe.commit < lineage->count);
    assert(probe.from != BB_FROM_OVERLAY || probe.base < lineage->count);
    struct candidate *candidate = bb_evidence_find(inquiry, probe);
    if (candidate)
        return candidate;
    candidate = BB_NEW(inquiry->arena, struct candidate);
    candidate->probe = probe;
    candidate->code = lineage->code[probe.commit];
    candidate->wheel = wheel_beneath(probe);
    candidate->mixed = bb_evidence_mixed(inquiry, probe);
    candidate->history = bb_lineage_history(inquiry->arena, lineage, probe.commit, true);
    candidate->base_history = candidate->history;
    if (candidate->mixed || candidate->wheel != BB_NO_COMMIT) {
        size_t base = candidate->mixed ? probe.base : candidate->wheel;
        candidate->base_history = bb_lineage_history(inquiry->arena, lineage, base, false);
    }
    candidate->same_code = inquiry->by_code[candidate->code];
    inquiry->by_code[candidate->code] = candidate;
    BB_PUSH(inquiry->arena, &inquiry->candidates, candidate);
    inquiry->builds += probe.from == BB_FROM_BUILD;
    return candidate;
}

void bb_evidence_add_pending(struct inquiry *inquiry, struct bb_probe probe)
{
    add(inquiry, probe)->pending = true;
    if (probe.from == BB_FROM_BUILD)
        inquiry->binaries[inquiry->lineage.binary[probe.commit]].building = true;
}

static void record(struct inquiry *inquiry, const struct bb_observation *seen)
{
    struct candidate *candidate = add(inquiry, seen->probe);
    bool unknown = seen->build_failed || seen->outcome == BB_OUTCOME_UNKNOWN;
    candidate->present += !unknown && seen->outcome == BB_OUTCOME_PRESENT;
    candidate->absent += !unknown && seen->outcome == BB_OUTCOME_ABSENT;
    candidate->unknown += unknown;
    candidate->in_proof += !unknown && seen->in_proof;
    candidate->unknown_streak = unknown ? candidate->unknown_streak + 1 : 0;
    candidate->masked |= unknown && seen->masked && candidate->wheel == BB_NO_COMMIT;
    candidate->build_failed |= seen->build_failed;
    if (candidate->present && !candidate->mixed && !inquiry->first_failing)
        inquiry->first_failing = candidate;
    if (seen->build_failed)
        inquiry->binaries[inquiry->lineage.binary[seen->probe.commit]].failed = true;
    else
        inquiry->latest = candidate;
}

/* A test that a commit makes fail every time may also have had a rare flake all along. Taking that
 * for the failure would blame whichever commit it happened to strike. */
static void set_aside_strays(struct inquiry *inquiry)
{
    const struct candidate *first = inquiry->first_failing;
    if (!first || first->absent || first->present < STRAY_RUNS)
        return;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *at = inquiry->candidates.items[i];
        inquiry->strays |= at->present && at->absent >= BB_MAX(STRAY_RUNS - 2, 2 * at->present);
    }
    /* With that flake known, one pass shows that the steady failure is not live. */
    for (size_t i = 0; inquiry->strays && i < inquiry->candidates.len; i++) {
        struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->absent) {
            candidate->strays = candidate->present;
            candidate->present = 0;
        }
    }
}

static void summarise(struct inquiry *inquiry)
{
    unsigned unknown = 0;
    unsigned runs = 0;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->mixed || (!candidate->present && !candidate->absent))
            continue;
        inquiry->flaky |= candidate->present && candidate->absent;
        unknown += candidate->unknown;
        runs += candidate->present + candidate->absent + candidate->unknown;
    }
    inquiry->unknown_rate = unknown ? (unknown + 1.0) / (runs + 2.0) : 0;
}

void bb_evidence_gather(struct inquiry *inquiry)
{
    const struct bb_search *search = inquiry->search;
    size_t count = search->commit_count;
    inquiry->by_code = bb_arena_alloc(inquiry->arena, count, sizeof(struct candidate *));
    inquiry->binaries = bb_arena_alloc(inquiry->arena, count, sizeof(*inquiry->binaries));
    for (size_t i = 0; i < search->observation_count; i++) {
        if (search->observations[i].pending)
            bb_evidence_add_pending(inquiry, search->observations[i].probe);
        else
            record(inquiry, &search->observations[i]);
    }
    set_aside_strays(inquiry);
    summarise(inquiry);
}

bool bb_evidence_counts(const struct candidate *candidate)
{
    return !candidate->mixed && !candidate->stale;
}

bool bb_evidence_passes(const struct candidate *candidate)
{
    return candidate->absent && !candidate->present;
}

bool bb_evidence_fails(const struct inquiry *inquiry, size_t commit)
{
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code)
        if (!known->mixed && known->present)
            return true;
    return false;
}
