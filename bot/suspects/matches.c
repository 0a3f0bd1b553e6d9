#include "matches.h"

#include "commit_kind.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    PATH_MAX_BYTES = 4096,
    SHOWN_LINE_BYTES = 160,
    SHOWN_BYTES = 512,
    SHOWN_PER_KIND_MAX = 100,
    HUNK_SIGHTINGS_MAX = 256,
    LARGE_COMMIT_LINES = 400,
};

/* `strength` is the odds that a commit is the culprit, if it alone matches a term of weight 1 in
 * this way. Each CHANGED kind is followed by its ADDED and its REMOVED. */
static const struct {
    double strength;
    const char *verb;
} KINDS[BB_MATCH_KINDS] = {
    [BB_MATCH_MESSAGE] = {0.05, "mentions"},
    [BB_MATCH_COMMENT] = {0.03, "mentions"},
    [BB_MATCH_FILE_CHANGED] = {0.15, "changes"},
    [BB_MATCH_FILE_ADDED] = {0.4, "adds"},
    [BB_MATCH_FILE_REMOVED] = {5, "removes"},
    [BB_MATCH_USE_CHANGED] = {0.2, "changes a use of"},
    [BB_MATCH_USE_ADDED] = {0.2, "adds a use of"},
    [BB_MATCH_USE_REMOVED] = {0.5, "removes a use of"},
    [BB_MATCH_PHRASE_CHANGED] = {0.8, "changes"},
    [BB_MATCH_PHRASE_ADDED] = {2.5, "adds"},
    [BB_MATCH_PHRASE_REMOVED] = {0.2, "removes"},
    [BB_MATCH_DEFINITION_CHANGED] = {2.5, "changes"},
    [BB_MATCH_DEFINITION_ADDED] = {0.8, "adds"},
    [BB_MATCH_DEFINITION_REMOVED] = {5, "removes"},
    [BB_MATCH_BODY] = {2, "changes"},
};

/* What a sighting is worth when it is not quite what was sought. */
static const double OTHER_SPELLING = 0.5, NOT_SHIPPED = 0.08, ONLY_LAYOUT = 0.05;

/* How the current commit has matched one term in one way. */
struct sighting {
    double worth;
    const char *path;
};

struct tally {
    struct sighting kinds[BB_MATCH_KINDS];
    char lines[SHOWN_BYTES];
    double lines_strength;
    const char *lines_path;
    size_t shown[BB_MATCH_KINDS]; /* over all commits */
    bool touched;
};

/* Sightings wait for the end of their hunk, which shows whether it changes only the layout. */
struct held {
    const struct bb_term *term;
    enum bb_match_kind kind;
    double worth;
    char line[SHOWN_LINE_BYTES];
};

struct bb_matcher {
    struct bb_arena *arena;
    const struct bb_terms *terms;
    bool find_fix;
    struct bb_term_matches matches;
    struct tally *tallies; /* for each term */
    BB_VEC(size_t) touched;
    size_t commit, line_count;
    bool sweep;

    char path[PATH_MAX_BYTES];
    const char *kept_path; /* a lasting copy, once one is needed */
    double file_worth;
    bool compiled;

    char heading[SHOWN_LINE_BYTES];
    struct bb_word scope; /* the function that the heading starts */
    bool in_scope[2];     /* for the removed lines and the added ones */
    uint64_t essence[2];
    struct held held[HUNK_SIGHTINGS_MAX];
    size_t held_count;
};

const char *bb_match_verb(enum bb_match_kind kind)
{
    return KINDS[kind].verb;
}

struct bb_matcher *bb_matcher_new(const struct bb_terms *terms, bool find_fix)
{
    struct bb_matcher *matcher = BB_NEW(terms->arena, struct bb_matcher);
    matcher->arena = terms->arena;
    matcher->terms = terms;
    matcher->find_fix = find_fix;
    matcher->tallies = bb_arena_alloc(terms->arena, terms->all.len, sizeof(struct tally));
    return matcher;
}

static bool is_changed_kind(enum bb_match_kind kind)
{
    return kind == BB_MATCH_FILE_CHANGED || kind == BB_MATCH_USE_CHANGED ||
           kind == BB_MATCH_PHRASE_CHANGED || kind == BB_MATCH_DEFINITION_CHANGED;
}

static double strength_of(const struct bb_matcher *matcher, enum bb_match_kind kind)
{
    /* What cures a failure is the reverse of what causes it. */
    if (matcher->find_fix && is_changed_kind(kind - 1))
        return KINDS[kind + 1].strength;
    if (matcher->find_fix && is_changed_kind(kind - 2))
        return KINDS[kind - 1].strength;
    return KINDS[kind].strength;
}

/* Keeps the lines of the strongest sightings, from one file. */
static void show(struct tally *tally, const char *path, const char *line, double strength)
{
    if (strength < tally->lines_strength / 4)
        return;
    if (strength > tally->lines_strength * (path == tally->lines_path ? 4 : 1)) {
        tally->lines[0] = '\0';
        tally->lines_path = path;
    }
    tally->lines_strength = BB_MAX(tally->lines_strength, strength);
    size_t len = strlen(tally->lines);
    if (path == tally->lines_path && len + strlen(line) + 1 < sizeof(tally->lines))
        snprintf(tally->lines + len, sizeof(tally->lines) - len, "%s\n", line);
}

static void sight(struct bb_matcher *matcher, const struct bb_term *term, enum bb_match_kind kind,
                  double worth, const char *line)
{
    size_t index = (size_t)(term - matcher->terms->all.items);
    struct tally *tally = &matcher->tallies[index];
    if (!tally->touched)
        BB_PUSH(matcher->arena, &matcher->touched, index);
    tally->touched = true;
    if (!matcher->kept_path && matcher->path[0])
        matcher->kept_path = bb_text_utf8(matcher->arena, matcher->path, strlen(matcher->path));
    if (worth > tally->kinds[kind].worth)
        tally->kinds[kind] = (struct sighting){worth, matcher->kept_path};
    if (line)
        show(tally, matcher->kept_path, line, worth * strength_of(matcher, kind));
}

static void release_held(struct bb_matcher *matcher, double worth)
{
    for (size_t i = 0; i < matcher->held_count; i++) {
        const struct held *held = &matcher->held[i];
        sight(matcher, held->term, held->kind, held->worth * worth, held->line);
    }
    matcher->held_count = 0;
}

static void end_hunk(struct bb_matcher *matcher)
{
    release_held(matcher, matcher->essence[0] == matcher->essence[1] ? ONLY_LAYOUT : 1);
    matcher->essence[0] = matcher->essence[1] = 0;
}

/* What is both removed and added has only been changed or moved. */
static void pair_sightings(struct sighting *kinds)
{
    for (enum bb_match_kind kind = 0; kind < BB_MATCH_KINDS; kind++) {
        if (!is_changed_kind(kind))
            continue;
        struct sighting *added = &kinds[kind + 1], *removed = &kinds[kind + 2];
        if (BB_MIN(added->worth, removed->worth) > BB_MAX(added->worth, removed->worth) / 2) {
            kinds[kind] = *removed;
            added->worth = removed->worth = 0;
        }
    }
}

static void keep_best(struct bb_matcher *matcher, size_t term, double focus)
{
    struct tally *tally = &matcher->tallies[term];
    struct bb_term_match best = {.commit = matcher->commit, .term = term};
    pair_sightings(tally->kinds);
    if (matcher->terms->all.items[term].path)
        tally->kinds[BB_MATCH_PHRASE_REMOVED].worth = 0; /* a forerunner that nothing followed */
    for (enum bb_match_kind kind = 0; kind < BB_MATCH_KINDS; kind++) {
        double strength = tally->kinds[kind].worth * strength_of(matcher, kind);
        /* A large commit matches much by chance, but it removes nothing by chance. */
        if (strength_of(matcher, kind) < KINDS[BB_MATCH_DEFINITION_REMOVED].strength)
            strength *= focus;
        if (strength > best.strength) {
            best.kind = kind;
            best.strength = strength;
            best.path = tally->kinds[kind].path;
        }
    }
    if (tally->lines[0] && tally->lines_path == best.path &&
        tally->shown[best.kind]++ < SHOWN_PER_KIND_MAX)
        best.lines = bb_text_utf8(matcher->arena, tally->lines, strlen(tally->lines));
    BB_PUSH(matcher->arena, &matcher->matches, best);
    memset(tally->kinds, 0, sizeof(tally->kinds));
    tally->lines[0] = '\0';
    tally->lines_strength = 0;
    tally->touched = false;
}

const struct bb_term_matches *bb_matcher_finish(struct bb_matcher *matcher)
{
    end_hunk(matcher);
    double focus = (matcher->sweep ? BB_SWEEP_WORTH : 1) /
                   sqrt(1 + (double)matcher->line_count / LARGE_COMMIT_LINES);
    BB_EACH (const size_t, term, &matcher->touched)
        keep_best(matcher, *term, focus);
    matcher->touched.len = matcher->line_count = 0;
    return &matcher->matches;
}

void bb_matcher_begin(struct bb_matcher *matcher, size_t commit, const char *message)
{
    const struct bb_terms *terms = matcher->terms;
    struct bb_word word;
    bb_matcher_finish(matcher);
    matcher->commit = commit;
    matcher->sweep = bb_message_is_sweep(message);
    matcher->path[0] = '\0';
    matcher->kept_path = NULL;
    while (bb_word_next(&message, &word))
        for (const struct bb_term *term = bb_terms_first(terms, &word); term;
             term = bb_terms_next(terms, term))
            if (term->kind == BB_TERM_NAME)
                sight(matcher, term, BB_MATCH_MESSAGE, 1, NULL);
}

static void start_file(struct bb_matcher *matcher, const char *path, enum bb_match_kind kind)
{
    struct bb_word stem = bb_path_stem(path);
    end_hunk(matcher);
    snprintf(matcher->path, sizeof(matcher->path), "%s", path);
    matcher->kept_path = NULL;
    matcher->file_worth = bb_path_is_shipped(path) ? 1 : NOT_SHIPPED;
    matcher->compiled = bb_path_is_compiled(path);
    for (const struct bb_term *term = bb_terms_first(matcher->terms, &stem); term;
         term = bb_terms_next(matcher->terms, term)) {
        if (term->kind == BB_TERM_FILE && bb_path_is_named(path, term->text))
            sight(matcher, term, term->path ? BB_MATCH_FILE_CHANGED : kind, 1, NULL);
        else if (term->kind == BB_TERM_NAME)
            sight(matcher, term, kind, matcher->file_worth * OTHER_SPELLING / 2, NULL);
    }
}

static void start_hunk(struct bb_matcher *matcher, const char *heading)
{
    end_hunk(matcher);
    snprintf(matcher->heading, sizeof(matcher->heading), "%s", heading);
    matcher->in_scope[0] = matcher->in_scope[1] =
        bb_line_defines(matcher->heading, &matcher->scope) &&
        bb_terms_first(matcher->terms, &matcher->scope);
}

/* `word` is what was seen of the term. */
static void hold(struct bb_matcher *matcher, const struct bb_term *term, const struct bb_word *word,
                 enum bb_match_kind kind, const struct bb_patch_item *line)
{
    if (term->path && !bb_path_is_named(matcher->path, term->path))
        return;
    if (term->kind == BB_TERM_CALLED && !matcher->compiled)
        return; /* the trace itself tells which Python ran */
    if (matcher->held_count == HUNK_SIGHTINGS_MAX)
        release_held(matcher, 1);
    struct held *held = &matcher->held[matcher->held_count++];
    held->term = term;
    held->kind = kind;
    held->worth = term->path ? 1 : matcher->file_worth;
    if (term->kind != BB_TERM_PHRASE && !bb_word_is(word, term->text))
        held->worth *= OTHER_SPELLING;
    snprintf(held->line, sizeof(held->line), "%c%.*s",
             line->kind == BB_PATCH_LINE_ADDED ? '+' : '-', SHOWN_LINE_BYTES - 2, line->text);
}

static bool is_function_term(const struct bb_term *term)
{
    return term->kind != BB_TERM_PHRASE && term->kind != BB_TERM_FILE;
}

static bool defines(const struct bb_matcher *matcher, const char *line, const struct bb_word *word)
{
    struct bb_word name;
    bool header = bb_text_ends(matcher->path, ".h") || bb_text_ends(matcher->path, ".hpp");
    return (bb_line_defines(line, &name) || (header && bb_line_declares_member(line, &name))) &&
           name.start == word->start;
}

static void match_word(struct bb_matcher *matcher, const struct bb_term *term,
                       const struct bb_word *word, const struct bb_patch_item *line)
{
    enum bb_match_kind side = line->kind == BB_PATCH_LINE_ADDED ? 1 : 2;
    bool comment = bb_line_is_comment(line->text);
    /* A function that ran cannot be missing. */
    bool moved = term->kind == BB_TERM_FRAME && line->kind == BB_PATCH_LINE_REMOVED;
    /* A line of the traceback that replaces a similar one is not new. */
    bool forerunner = term->path && line->kind == BB_PATCH_LINE_REMOVED;
    if (term->kind == BB_TERM_PHRASE && (forerunner || strstr(line->text, term->text)))
        hold(matcher, term, word, comment ? BB_MATCH_COMMENT : BB_MATCH_PHRASE_CHANGED + side,
             line);
    else if (is_function_term(term) && defines(matcher, line->text, word))
        hold(matcher, term, word, BB_MATCH_DEFINITION_CHANGED + (moved ? 0 : side), line);
    else if (term->kind == BB_TERM_NAME)
        hold(matcher, term, word, comment ? BB_MATCH_COMMENT : BB_MATCH_USE_CHANGED + side, line);
}

static void match_body(struct bb_matcher *matcher, const struct bb_patch_item *line, bool *in_scope)
{
    const char *code = line->text + strspn(line->text, " \t\r");
    if (bb_line_is_top_level(line->text) || code[0] == '@' || bb_text_starts(code, "def ") ||
        bb_text_starts(code, "async def "))
        *in_scope = false;
    if (!*in_scope || !code[0] || bb_line_is_comment(code))
        return;
    for (const struct bb_term *term = bb_terms_first(matcher->terms, &matcher->scope); term;
         term = bb_terms_next(matcher->terms, term))
        if (is_function_term(term))
            hold(matcher, term, &matcher->scope, BB_MATCH_BODY, line);
}

/* A hash of all that a formatter would leave as it is. */
static uint64_t add_essence(uint64_t hash, const char *text)
{
    static const bool LAYOUT[256] = {
        [' '] = true, ['\t'] = true, ['\r'] = true, ['"'] = true,  ['\''] = true,
        [','] = true, ['('] = true,  [')'] = true,  ['\\'] = true,
    };
    for (; *text; text++)
        if (!LAYOUT[(unsigned char)*text])
            hash = hash * 31 + (unsigned char)*text;
    return hash;
}

static void match_line(struct bb_matcher *matcher, const struct bb_patch_item *line)
{
    size_t side = line->kind == BB_PATCH_LINE_ADDED;
    struct bb_word word;
    matcher->line_count++;
    if (matcher->in_scope[side])
        match_body(matcher, line, &matcher->in_scope[side]);
    for (const char *at = line->text; bb_word_next(&at, &word);)
        for (const struct bb_term *term = bb_terms_first(matcher->terms, &word); term;
             term = bb_terms_next(matcher->terms, term))
            match_word(matcher, term, &word, line);
    matcher->essence[side] = add_essence(matcher->essence[side], line->text);
}

void bb_matcher_feed(struct bb_matcher *matcher, const struct bb_patch_item *item)
{
    switch (item->kind) {
    case BB_PATCH_FILE_CHANGED:
        start_file(matcher, item->text, BB_MATCH_FILE_CHANGED);
        break;
    case BB_PATCH_FILE_ADDED:
        start_file(matcher, item->text, BB_MATCH_FILE_ADDED);
        break;
    case BB_PATCH_FILE_REMOVED:
        start_file(matcher, item->text, BB_MATCH_FILE_REMOVED);
        break;
    case BB_PATCH_HUNK:
        start_hunk(matcher, item->text);
        break;
    case BB_PATCH_LINE_REMOVED:
    case BB_PATCH_LINE_ADDED:
        match_line(matcher, item);
        break;
    }
}
