/* The pins of other projects that moved in a roll. */
#include "bisectbot/git/checkout.h"
#include "state.h"

#include "bisectbot/base/regex.h"

#include <string.h>

/* The files that other pins are kept in; source code is full of look-alikes. */
static const char pin_like[] = "(?i)(?:requirements|constraints)[^/]*\\.(?:txt|in)$|\\.lock$|"
                               "(?:^|/)(?:pyproject\\.toml|WORKSPACE|MODULE\\.bazel)$|\\.bzl$|"
                               "(?:hash|commit|pins?|revision|version)(?![a-z])[^/]*(?:/[^/]*)?$";

static int list_pins(const struct bb_pin_state *state, const char *path,
                     struct bb_sibling_pins *pins, struct bb_error *err)
{
    struct bb_pin_entry entry;
    *pins = (struct bb_sibling_pins){0};
    if (bb_pin_state_read(state, path, &entry, err) < 0)
        return -1;
    if (entry.gitlink)
        BB_PUSH(state->arena, pins, (struct bb_sibling_pin){path, entry.gitlink});
    else if (entry.bytes.data)
        *pins = bb_pin_list_all(state->arena, path, &entry.bytes);
    return 0;
}

static bool is_own(const struct bb_pin_state *state, const char *path,
                   const struct bb_sibling_pin *pin)
{
    const char *name = bb_text_lower(state->arena, pin->package);
    BB_EACH (const char *, file, &state->context->config->pin.files)
        if (strcmp(bb_pin_path(state->arena, *file), path) == 0 &&
            bb_text_is_hex(pin->version, 7, 40))
            return true;
    return bb_text_equal(name, state->query.package) ||
           bb_texts_contain(&state->query.siblings, name);
}

/* What `package` was, or NULL if it is new or `version` was among its pins already. */
static const char *moved_from(const struct bb_sibling_pins *old, const struct bb_sibling_pin *now)
{
    const char *before = NULL;
    BB_EACH (const struct bb_sibling_pin, pin, old) {
        if (strcmp(pin->package, now->package) != 0)
            continue;
        if (strcmp(pin->version, now->version) == 0)
            return NULL;
        before = pin->version;
    }
    return before;
}

static void add_drift(struct bb_arena *arena, struct bb_drifts *drifts, struct bb_drift drift)
{
    BB_EACH (const struct bb_drift, known, drifts)
        if (strcmp(known->name, drift.name) == 0)
            return;
    BB_PUSH(arena, drifts, drift);
}

/* A file too large to read is no pin file. */
static void compare_file(const struct bb_pin_state *before, const struct bb_pin_state *after,
                         const char *path, struct bb_drifts *drifts)
{
    struct bb_sibling_pins old;
    struct bb_sibling_pins now;
    struct bb_error unreadable;
    if (list_pins(before, path, &old, &unreadable) < 0 ||
        list_pins(after, path, &now, &unreadable) < 0)
        return;
    BB_EACH (const struct bb_sibling_pin, pin, &now) {
        const char *was = moved_from(&old, pin);
        if (was && !is_own(after, path, pin))
            add_drift(after->arena, drifts, (struct bb_drift){pin->package, was, pin->version});
    }
}

static int compare_states(const struct bb_pin_state *before, const struct bb_pin_state *after,
                          struct bb_drifts *drifts, struct bb_error *err)
{
    struct bb_arena *arena = after->arena;
    const struct bb_pin_state *fixed = before->commit ? before : after;
    bool both = before->commit && after->commit;
    struct bb_texts args =
        both ? BB_TEXTS("diff-tree", "-r", "--relative", before->commit, after->commit)
             : BB_TEXTS("diff-index", "--ignore-submodules=dirty", "--relative", fixed->commit,
                        "--");
    const char *out = NULL;
    if (bb_checkout_git(arena, after->context, args, &out, err) < 0)
        return -1;
    struct bb_regex *regex = bb_regex_must(pin_like);
    struct bb_texts lines = bb_text_split(arena, out, '\n');
    BB_EACH (const char *, line, &lines) {
        const char *tab = strchr(*line, '\t');
        if (tab && (bb_text_starts(*line, ":160000") || bb_regex_matches(regex, tab + 1)))
            compare_file(before, after, tab + 1, drifts);
    }
    bb_regex_free(regex);
    return 0;
}

int bb_pins_others(struct bb_arena *arena, const struct bb_context *context, const char *before,
                   const char *after, struct bb_drifts *drifts, struct bb_error *err)
{
    *drifts = (struct bb_drifts){0};
    struct bb_pin_state old;
    int status = bb_pin_state_open(arena, context, NULL, &old, err);
    struct bb_pin_state now = old;
    if (status < 0 || !old.repo)
        goto done;
    if ((status = bb_pin_state_move(&old, before, err)) < 0 ||
        (status = bb_pin_state_move(&now, after, err)) < 0)
        goto done;
    if (old.commit || now.commit)
        status = compare_states(&old, &now, drifts, err);
done:
    bb_repo_free(old.repo);
    return status;
}
