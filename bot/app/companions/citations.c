#include "citations.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/checkout.h"
#include "bisectbot/git/message.h"
#include "bisectbot/os/file.h"

#include <string.h>

enum {
    KEY_DIGITS = 7,
    ID_LEN = 40,
    LINE_MAX_BYTES = 300,
    SHORTEST_TITLE = 16,
    PER_MESSAGE_MAX = 200,
};

#define POINTS_UP                                                                                  \
    "(?:companion|upstream|depends on|needs|requires|follow(?:s|ing)?|adapts? "                    \
    "to|(?<![\\w/])<name>)"

/* Group 1 is what is named. */
static const struct {
    enum bb_citation_kind kind;
    const char *pattern;
} forms[] = {
    {BB_CITATION_LINK, "(?<![\\w-])<repo>(?:/pulls?/|#)(\\d{1,9})\\b"},
    /* A number in brackets that ends a title is the downstream's own. */
    {BB_CITATION_NUMBER,
     POINTS_UP "\\b[^\\n#/]{0,40}?(?:(?<![\\w(])#|\\bPR ?#?|\\bPR (?:to|for) )(\\d{3,9})\\b"},
    {BB_CITATION_COMMIT,
     "(?:<repo>(?:/commits?/|@)|" POINTS_UP "\\b[^\\n/]{0,40}? `?)([0-9a-f]{7,40})\\b"},
    {BB_CITATION_TITLE, "(companion[^\\n]{16,300})"},
};

/* A roll names the commit that it moves to, and is no companion of it. */
static const char moves_pin[] = "(?i)\\A[^\\n]*\\b(?:roll|bump|update|move)\\w*\\b[^\\n]*"
                                "\\b(?:pin|hash|version|nightly|submodule)";

struct loader {
    struct bb_arena *arena;
    struct bb_citations *citations;
    const char *downstream;
    struct bb_message_reader *reader;
    struct bb_regex *forms[BB_COUNT(forms)], *moves_pin;
};

static const char *literal(struct bb_arena *arena, const char *text)
{
    if (!text || strchr(text, '\\') || strlen(text) > LINE_MAX_BYTES)
        return "(?!)";
    return bb_text_format(arena, "\\Q%s\\E", text);
}

static struct bb_regex *compile(struct bb_arena *arena, const char *form, const char *upstream)
{
    const char *pattern = bb_text_format(arena, "(?i)%s", form);
    const char *name = upstream ? bb_path_name(upstream) : NULL;
    pattern = bb_text_replace(arena, pattern, "<repo>", literal(arena, upstream));
    return bb_regex_must(bb_text_replace(arena, pattern, "<name>", literal(arena, name)));
}

static const char *line_around(struct bb_arena *arena, const char *text, size_t at)
{
    size_t start = at;
    while (start > 0 && text[start - 1] != '\n' && at - start < LINE_MAX_BYTES / 2)
        start--;
    size_t len = BB_MIN(strcspn(text + start, "\n"), (size_t)LINE_MAX_BYTES);
    return bb_text_trim(arena, bb_text_utf8(arena, text + start, len));
}

static const char *key_of(struct bb_arena *arena, enum bb_citation_kind kind, const char *named)
{
    if (kind == BB_CITATION_COMMIT)
        return bb_text_format(arena, "%.*s", KEY_DIGITS, named);
    return bb_text_format(arena, "#%s", named);
}

static void add_citation(const struct loader *loader, struct bb_citation citation)
{
    struct bb_citations *citations = loader->citations;
    if (citation.kind == BB_CITATION_TITLE) {
        BB_PUSH(loader->arena, &citations->titles, citation);
        return;
    }
    const char *key = key_of(loader->arena, citation.kind, citation.named);
    size_t *first = bb_map_insert(loader->arena, &citations->by_key, key, strlen(key));
    citation.next = *first;
    BB_PUSH(loader->arena, &citations->all, citation);
    *first = citations->all.len;
}

static void scan_message(const struct loader *loader, const char *text, struct bb_citation citation)
{
    size_t len = strlen(text);
    for (size_t i = 0; i < BB_COUNT(forms); i++) {
        citation.kind = forms[i].kind;
        if (citation.kind == BB_CITATION_COMMIT &&
            bb_regex_find(loader->moves_pin, text, len, 0, NULL))
            continue;
        struct bb_match match;
        for (size_t at = 0, count = 0;
             count < PER_MESSAGE_MAX && bb_regex_find(loader->forms[i], text, len, at, &match);
             at = match.groups[0].end, count++) {
            citation.named = bb_text_lower(loader->arena, bb_match_text(loader->arena, &match, 1));
            citation.line = line_around(loader->arena, text, match.groups[1].start);
            add_citation(loader, citation);
        }
    }
}

/* A record is the commit's id and then its message. */
static void add_commit(const struct loader *loader, const char *record)
{
    struct bb_arena *arena = loader->arena;
    struct bb_citations *citations = loader->citations;
    if (strspn(record, "0123456789abcdef") != ID_LEN || record[ID_LEN] != ' ')
        return;
    const char *text = record + ID_LEN + 1;
    struct bb_message message = bb_message_read(arena, loader->reader, loader->downstream, text);
    struct bb_citation citation = {.commit = bb_text_slice(arena, record, ID_LEN),
                                   .undoes = message.undoes};
    if (message.pr && bb_text_to_count(message.pr, &citation.pr))
        *bb_map_insert(arena, &citations->by_pr, &citation.pr, sizeof(citation.pr)) =
            citations->commits.len;
    *bb_map_insert(arena, &citations->by_id, citation.commit, ID_LEN) = citations->commits.len;
    BB_PUSH(arena, &citations->commits, citation.commit);
    scan_message(loader, text, citation);
}

int bb_citations_load(struct bb_arena *arena, const struct bb_context *context,
                      const char *upstream, const char *downstream, struct bb_citations *citations,
                      struct bb_error *err)
{
    *citations = (struct bb_citations){0};
    const char *head = NULL;
    const char *log = NULL;
    if (bb_checkout_git(arena, context, BB_TEXTS("rev-parse", "--verify", "HEAD"), &head, err) <
            0 ||
        bb_checkout_git(
            arena, context,
            BB_TEXTS("log", "-n100000", "--encoding=UTF-8", "--format=%x1e%H %B", head, "--"), &log,
            err) < 0)
        return -1;
    struct loader loader = {
        arena, citations, downstream, bb_message_reader_new(), {0}, bb_regex_must(moves_pin)};
    for (size_t i = 0; i < BB_COUNT(forms); i++)
        loader.forms[i] = compile(arena, forms[i].pattern, upstream);
    struct bb_texts records = bb_text_split(arena, log, '\x1e');
    BB_EACH (const char *, record, &records)
        add_commit(&loader, *record);
    for (size_t i = 0; i < BB_COUNT(forms); i++)
        bb_regex_free(loader.forms[i]);
    bb_regex_free(loader.moves_pin);
    bb_message_reader_free(loader.reader);
    return 0;
}

static void collect(struct bb_arena *arena, const struct bb_citations *citations,
                    enum bb_citation_kind kind, const char *name, struct bb_citation_list *found)
{
    const char *key = key_of(arena, kind, name);
    const size_t *first = bb_map_find(&citations->by_key, key, strlen(key));
    for (size_t at = first ? *first : 0; at; at = citations->all.items[at - 1].next)
        if (bb_text_starts(name, citations->all.items[at - 1].named))
            BB_PUSH(arena, found, citations->all.items[at - 1]);
}

struct bb_citation_list bb_citations_of(struct bb_arena *arena,
                                        const struct bb_citations *citations,
                                        const struct bb_change *upstream)
{
    struct bb_citation_list found = {0};
    if (upstream->pr)
        collect(arena, citations, BB_CITATION_LINK,
                bb_text_format(arena, "%lld", (long long)upstream->pr), &found);
    if (upstream->commit)
        collect(arena, citations, BB_CITATION_COMMIT, upstream->commit, &found);
    char *title = bb_text_lower(arena, upstream->subject ? upstream->subject : "");
    char *number = strstr(title, " (#");
    if (number)
        *number = '\0';
    BB_EACH (const struct bb_citation, citation, &citations->titles)
        if (strlen(title) >= SHORTEST_TITLE && strstr(citation->named, title))
            BB_PUSH(arena, &found, *citation);
    return found;
}

const char *bb_citations_merged(const struct bb_citations *citations, int64_t pr, const char *head)
{
    const size_t *at = bb_map_find(&citations->by_pr, &pr, sizeof(pr));
    if (!at && head)
        at = bb_map_find(&citations->by_id, head, strlen(head));
    return at ? citations->commits.items[*at] : NULL;
}
