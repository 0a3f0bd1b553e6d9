/* Files with a pin for each platform or Python: which of the pins is for the tests' interpreter. */
#include "spots.h"

#include "bisectbot/base/regex.h"

#include <string.h>

#define VARIABLE "(?:python_|sys[_.]|os[_.]|platform[_.]|implementation_)\\w+"
#define STRING "(?:'[^'\\n]*'|\\\\?\"[^\"\\n]*\")"
#define CLAUSE                                                                                     \
    "[( ]*(?:" VARIABLE " *(?:[<>=!~]+|(?:not +)?in) *" STRING "|" STRING                          \
    " *(?:[<>=!~]+|(?:not +)?in) *" VARIABLE ")[) ]*"

/* The whole grammar, because in a script a semicolon may start the next command. */
static const char marker_after[] = "\\G[^\\s;]*+[ \\t)]*+;(" CLAUSE "(?:(?:and|or)" CLAUSE ")*)";

static void find_markers(struct bb_arena *arena, const struct bb_pin_text *text,
                         struct bb_spots *spots)
{
    struct bb_regex *regex = bb_regex_must(marker_after);
    const char *of_table = NULL;
    BB_EACH (struct bb_spot, spot, spots) {
        struct bb_match match;
        if (spot->locked)
            of_table = spot->marker;
        else if (bb_regex_find(regex, text->code, text->len, spot->end, &match))
            spot->marker = bb_text_replace(arena, bb_match_text(arena, &match, 1), "\\", "");
        else if (spot->kind == BB_SPOT_URL_VERSION)
            spot->marker = of_table;
    }
    bb_regex_free(regex);
}

static bool is_pin(const struct bb_spot *spot)
{
    return spot->kind == BB_SPOT_VERSION || spot->kind == BB_SPOT_URL_VERSION ||
           spot->kind == BB_SPOT_COMMIT;
}

static bool are_rivals(const struct bb_spot *a, const struct bb_spot *b)
{
    return is_pin(a) && is_pin(b) && a->sibling == b->sibling &&
           (a->kind == BB_SPOT_COMMIT) == (b->kind == BB_SPOT_COMMIT);
}

static int evaluate(struct bb_arena *arena, struct bb_pin_platform *platform,
                    const struct bb_texts *markers, struct bb_error *err)
{
    const struct bb_context *context = platform->context;
    /* An image's interpreter cannot be asked before there are runners, so this one stands in. */
    const char *program = context->config->steps.image ? NULL : context->config->test.python;
    if (!platform->python.executable &&
        bb_python_inspect(arena, context->loop, program, context->dir, &platform->python, err) < 0)
        return -1;
    return bb_markers_evaluate(arena, context->loop, &platform->python, markers, &platform->markers,
                               err);
}

int bb_pin_choose_platform(struct bb_arena *arena, struct bb_pin_platform *platform,
                           const struct bb_pin_text *text, struct bb_spots *spots,
                           struct bb_error *err)
{
    struct bb_texts markers = {0};
    bool differ = false;
    find_markers(arena, text, spots);
    BB_EACH (const struct bb_spot, spot, spots) {
        BB_PUSH(arena, &markers, spot->marker);
        for (size_t i = 0; spot->marker && !differ && i < spots->len; i++)
            differ = are_rivals(spot, &spots->items[i]) &&
                     strcmp(spot->value, spots->items[i].value) != 0;
    }
    /* Most files have no choice to make, and need no interpreter. */
    if (!differ)
        return 0;
    if (evaluate(arena, platform, &markers, err) < 0)
        return -1;
    BB_EACH (struct bb_spot, spot, spots) {
        if (bb_marker_holds(&platform->markers, spot->marker))
            continue;
        bool in_step = false;
        size_t len = strcspn(spot->value, "+%");
        spot->elsewhere = !is_pin(spot);
        BB_EACH (const struct bb_spot, other, spots) {
            if (!are_rivals(spot, other) || !bb_marker_holds(&platform->markers, other->marker))
                continue;
            spot->elsewhere = true;
            in_step |=
                len == strcspn(other->value, "+%") && !strncmp(spot->value, other->value, len);
        }
        spot->stays = spot->elsewhere && !in_step;
    }
    return 0;
}
