/* The conventions of commit messages. */
#include "bisectbot/git/message.h"

#include "bisectbot/base/regex.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MESSAGE_MAX = 1 << 18,
    TITLE_MAX = 1024,
    LAYERS_MAX = 16,
    NAMED_MAX = 100,
};

#define TAGS "(?:\\[[^\\]]*\\] *|[\\w()/-]+: +)*?"
#define AGAIN "(?:re-?land|re-?appl(?:y|ied)|re-?submit|roll[ -]?forward|un-?revert)"
#define PULL "(?:https?://[^/\\s]+/)?([\\w.-]+/[\\w.-]+)?(?:/pulls?/|#)(\\d{1,9})\\b"
#define HEX "([0-9a-f]{7,40})\\b"

/* One layer of a title. Groups 1 and 2 together are the title under it. */
static const struct {
    enum bb_message_kind kind;
    const char *pattern;
} layers[] = {
    {BB_MESSAGE_REVERT, "(?i)^" TAGS "(?:revert(?:s|ed|ing)?|back ?out|roll ?back)\\b"
                        "(?: D\\d+| of\\b)?[:\\s]*(.*)"},
    {BB_MESSAGE_REVERT, "^(?:REV:|\\[(?i:revert)\\]) *(.*)"},
    {BB_MESSAGE_RELAND,
     "(?i)^" TAGS AGAIN "(?:ing|ed|s)?\\b(?: D\\d+| of\\b| x?\\d\\b)?[-:\\s]*(.*)"},
    {BB_MESSAGE_RELAND, "(?i)^(.*?)[(\\[]" AGAIN "[^)\\]]*[)\\]](.*)"},
};

enum fact {
    OWN_PR,
    OWN_DIFF,
    MERGE_BOT,
    NAMED_COMMIT,
    NAMED_PR,
    NAMED_DIFF,
};

enum place {
    ANYWHERE,
    IN_TITLE,
    IN_LAYERED, /* anywhere in a message whose title says revert or reland */
    IN_RELAND,
};

/* The last group is the value, and a group before it is a repository. A rule is tried again where
 * its match ended, so \G continues a list. */
static const struct rule {
    enum fact fact;
    enum place place;
    const char *pattern;
} rules[] = {
    {OWN_PR, IN_TITLE, "^Merge pull request (?:'.*' \\()?#(\\d{1,9})\\b"},
    {OWN_PR, IN_TITLE, "\\(#(\\d{1,9})\\)\\s*$"},
    {OWN_PR, ANYWHERE, "\\nPull[ -]Request(?: resolved|-resolved)?:\\s+" PULL},
    {OWN_PR, ANYWHERE, "\\nSee merge request [\\w./-]*!(\\d{1,9})\\b"},
    {OWN_DIFF, ANYWHERE, "\\nDifferential Revision:\\s*(?:\\[|\\S*/)?(D\\d+)"},
    {MERGE_BOT, IN_LAYERED, "\\nReverted \\S+ (on behalf of)"},
    /* git's own words, which people extend to lists; and Copybara's */
    {NAMED_COMMIT, ANYWHERE,
     "(?:This (?:also )?reverts\\s+commits?:?|\\G(?!\\A)(?:,?\\s+and|,)(?:\\s+commit)?)\\s+" HEX},
    {NAMED_COMMIT, ANYWHERE, "(?m)^Reverts ([0-9a-f]{40})\\b"},
    {NAMED_COMMIT, IN_TITLE, "(?i)^" TAGS "(?:revert|" AGAIN ")s? (?:commit )?(?!D\\d+\\b)" HEX},
    {NAMED_PR, ANYWHERE, "\\nRevert(?:s|ed) " PULL},
    {NAMED_PR, IN_TITLE,
     "(?i)(?:^" TAGS "(?:revert|" AGAIN ")(?: of)?(?: PRs?)? |\\G(?!\\A)(?:,? and|,) )" PULL},
    {NAMED_PR, IN_LAYERED, "(?i)this reverts (?:PR |pull request )?" PULL},
    {NAMED_PR, IN_RELAND, "(?i)" AGAIN "\\w*(?: of)?(?: PR)?:? " PULL},
    {NAMED_DIFF, IN_LAYERED,
     "(?:Original Phabricator Diff:|This diff reverts|\\A(?:Revert|Reland))\\s+(D\\d+)"},
};

struct bb_message_reader {
    struct bb_regex *layers[BB_COUNT(layers)];
    struct bb_regex *rules[BB_COUNT(rules)];
    struct bb_regex *numbers; /* those that end a title */
};

struct bb_message_reader *bb_message_reader_new(void)
{
    struct bb_message_reader *reader = bb_alloc(1, sizeof(*reader));
    for (size_t i = 0; i < BB_COUNT(layers); i++)
        reader->layers[i] = bb_regex_must(layers[i].pattern);
    for (size_t i = 0; i < BB_COUNT(rules); i++)
        reader->rules[i] = bb_regex_must(rules[i].pattern);
    reader->numbers = bb_regex_must(" *\\(#(\\d{1,9})\\)\\s*$");
    return reader;
}

void bb_message_reader_free(struct bb_message_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < BB_COUNT(layers); i++)
        bb_regex_free(reader->layers[i]);
    for (size_t i = 0; i < BB_COUNT(rules); i++)
        bb_regex_free(reader->rules[i]);
    bb_regex_free(reader->numbers);
    free(reader);
}

static const char *key_of(struct bb_arena *arena, const char *title)
{
    char *key = bb_text_lower(arena, title);
    size_t len = 0;
    for (const char *at = key; *at; at++) {
        if (bb_text_starts(at, "(#"))
            at += 1 + strspn(at + 2, "0123456789");
        else if (bb_text_starts(at, "\xE2\x80")) /* curly quotes, dashes and the ellipsis */
            at += at[2] ? 2 : 1;
        else if ((*at >= 'a' && *at <= 'z') || (*at >= '0' && *at <= '9') || (*at & 0x80))
            key[len++] = *at;
    }
    key[len] = '\0';
    return key;
}

/* Cuts the last (#N) off the title, and returns it. */
static const char *take_number(struct bb_arena *arena, const struct bb_message_reader *reader,
                               char *title)
{
    struct bb_match match;
    if (!bb_regex_find(reader->numbers, title, strlen(title), 0, &match))
        return NULL;
    const char *number = bb_match_text(arena, &match, 1);
    title[match.groups[0].start] = '\0';
    return number;
}

/* What follows the last quote is the author's remark. A title that was cut has no last quote. */
static char *unquote(struct bb_arena *arena, char *title)
{
    if (!*title || !strchr("\"'`", *title))
        return title;
    const char *last = strrchr(title, *title);
    if (last == title)
        return title + 1;
    return bb_text_slice(arena, title + 1, (size_t)(last - title) - 1);
}

static enum bb_message_kind peel(struct bb_arena *arena, const struct bb_message_reader *reader,
                                 char **title)
{
    struct bb_match match;
    for (size_t i = 0; i < BB_COUNT(layers); i++) {
        if (!bb_regex_find(reader->layers[i], *title, strlen(*title), 0, &match))
            continue;
        const char *rest = bb_match_text(arena, &match, 2);
        const char *inner =
            bb_text_format(arena, "%s%s", bb_match_text(arena, &match, 1), rest ? rest : "");
        *title = unquote(arena, bb_text_trim(arena, inner));
        return layers[i].kind;
    }
    return BB_MESSAGE_PLAIN;
}

static void read_title(struct bb_arena *arena, const struct bb_message_reader *reader, char *title,
                       struct bb_message *message)
{
    message->key = message->inner_key = message->core_key = key_of(arena, title);
    take_number(arena, reader, title);
    for (size_t depth = 0; depth < LAYERS_MAX; depth++) {
        enum bb_message_kind kind = peel(arena, reader, &title);
        if (kind == BB_MESSAGE_PLAIN)
            break;
        const char *number = take_number(arena, reader, title);
        message->undoes ^= kind == BB_MESSAGE_REVERT;
        message->core_key = key_of(arena, title);
        if (depth > 0)
            continue;
        message->kind = kind;
        message->inner_key = message->core_key;
        message->inner_pr = number;
        message->inner_cut = bb_text_ends(title, "...") || bb_text_ends(title, "\xE2\x80\xA6");
    }
}

/* A repository keeps its name when it moves to another owner, or is forked. */
static bool is_same_project(const char *repo, const char *github)
{
    if (!repo || !github || !strchr(github, '/'))
        return true;
    return strcasecmp(strchr(repo, '/'), strchr(github, '/')) == 0;
}

static void add_fact(struct bb_arena *arena, struct bb_message *message, enum fact fact,
                     const char *repo, const char *value)
{
    switch (fact) {
    case OWN_PR:
        message->pr = message->pr ? message->pr : value;
        if (repo && strcmp(message->pr, value) == 0)
            message->pr_repo = repo;
        break;
    case OWN_DIFF:
        message->diff = value;
        break;
    case MERGE_BOT:
        message->by_merge_bot = true;
        break;
    case NAMED_COMMIT:
        bb_texts_add(arena, &message->commits, bb_text_lower(arena, value));
        break;
    case NAMED_PR:
        bb_texts_add(arena, &message->prs, value);
        break;
    case NAMED_DIFF:
        bb_texts_add(arena, &message->diffs, value);
        break;
    }
}

struct bb_message bb_message_read(struct bb_arena *arena, const struct bb_message_reader *reader,
                                  const char *github, const char *text)
{
    struct bb_message message = {0};
    size_t len = strnlen(text, MESSAGE_MAX);
    size_t title_len = BB_MIN(strcspn(text, "\r\n"), (size_t)TITLE_MAX);
    read_title(arena, reader, bb_text_slice(arena, text, title_len), &message);
    for (size_t i = 0; i < BB_COUNT(rules); i++) {
        if ((rules[i].place == IN_LAYERED && message.kind == BB_MESSAGE_PLAIN) ||
            (rules[i].place == IN_RELAND && message.kind != BB_MESSAGE_RELAND))
            continue;
        size_t end = rules[i].place == IN_TITLE ? title_len : len;
        struct bb_match match;
        for (size_t at = 0, count = 0;
             count < NAMED_MAX && bb_regex_find(reader->rules[i], text, end, at, &match);
             at = match.groups[0].end, count++) {
            size_t last = bb_regex_group_count(reader->rules[i]);
            const char *repo = last > 1 ? bb_match_text(arena, &match, 1) : NULL;
            if (is_same_project(repo, github))
                add_fact(arena, &message, rules[i].fact, repo, bb_match_text(arena, &match, last));
        }
    }
    return message;
}
