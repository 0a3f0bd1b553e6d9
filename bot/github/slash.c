#include "bisectbot/github/slash.h"

#include "prose.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/github/client.h"

#include <string.h>
#include <strings.h>

#define RUN_ADDRESS "https?://\\S+?/([\\w.-]+/[\\w.-]+)/actions/runs/(\\d+)(?:/attempts/(\\d+))?"

static const char command_name[] = "/bisect";

/* Group 1 is an option's name, and group 2 its value. A range may have spaces round its dots. */
static const char argument_pattern[] =
    "\\G[\\s,]*+(?:-{0,2}([A-Za-z][A-Za-z_-]*)\\s*(?:=|:(?!//))\\s*)?"
    "((?:`[^`]*`|\"[^\"]*\"|'[^']*'|\\[[^\\]]*\\]\\(\\S*\\))(?=[,.]?(?:\\s|$))(?!\\s*\\.\\.)"
    "|\\S+?\\s*\\.{2,}\\s*\\S+|\\S+)[,.]?";

/* What phones and word processors put in the place of what was typed. */
static const char *const typography[][2] = {
    {"\u00a0", " "}, {"\u202f", " "},  {"\u200b", ""},   {"\ufeff", ""},   {"\u2018", "'"},
    {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u2014", "--"}, {"\u2026", "..."},
};

static const struct {
    const char *word;
    enum bb_slash_verb verb;
} verbs[] = {
    {"continue", BB_SLASH_CONTINUE}, {"resume", BB_SLASH_CONTINUE}, {"cancel", BB_SLASH_CANCEL},
    {"stop", BB_SLASH_CANCEL},       {"status", BB_SLASH_STATUS},   {"help", BB_SLASH_HELP},
    {"wrong", BB_SLASH_WRONG},
};

const char *bb_slash_help(void)
{
    return "Anyone with write access can comment:\n\n"
           "| Command | What it does |\n"
           "|---|---|\n"
           "| `/bisect` | Bisects this pull request's update, else the run linked here, else "
           "the latest failed roll |\n"
           "| `/bisect GOOD..BAD` | Searches between two commits, tags, versions or dates |\n"
           "| `/bisect status` | Says what is running, and how long it may take |\n"
           "| `/bisect cancel` | Stops the job |\n"
           "| `/bisect continue` | Goes on with the unfinished job |\n"
           "| `/bisect wrong` | Takes the latest verdict back, repeats its proof from a clean "
           "start, and searches on if that fails |\n\n"
           "The first two take options, as in `/bisect good=2.3.0 fresh`:\n\n"
           "| Option | What it does |\n"
           "|---|---|\n"
           "| `good=REF`, `bad=REF` | Sets one end of the search |\n"
           "| `run=URL` | Takes the log and the commit from that workflow run |\n"
           "| `log=URL` | Takes the log from a host in `github.log_hosts` |\n"
           "| `test=ID` | Traces only this test; may be repeated |\n"
           "| `skip=REF` | Leaves out a commit or `A..B`; may be repeated |\n"
           "| `last-green=COMMIT` | Names the commit of this repository that last passed |\n"
           "| `variant=NAME` | Uses this variant of the configuration |\n"
           "| `find=fix` | Looks for the change that cures the failure |\n"
           "| `prove` | Tests the culprit's revert and later fix even if that takes a build |\n"
           "| `fresh` | Runs the tests again instead of using stored trials |\n";
}

struct parser {
    struct bb_arena *arena;
    struct bb_slash slash;
};

BB_PRINTF(2, 3) static void mistake(struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->slash.mistake)
        parser->slash.mistake = bb_text_vformat(parser->arena, format, arguments);
    va_end(arguments);
}

static const char *unwrap(struct bb_arena *arena, const char *value)
{
    const char *inner = bb_regex_capture(
        arena, "^(?|`(.*)`|\"(.*)\"|'(.*)'|<(.*)>|\\[.*\\]\\((.*)\\)|(.*?))(?:,|(?<!\\.)\\.)?$",
        value);
    return bb_text_trim(arena, inner ? inner : value);
}

static const char *read_ref(struct parser *parser, const char *value)
{
    const char *text = unwrap(parser->arena, bb_text_trim(parser->arena, value));
    const char *ref =
        bb_regex_capture(parser->arena,
                         "^(?:https?://\\S+?/(?:commits?|tree|compare|releases/tag)/)?"
                         "(?!\\S*\\.\\.)(\\w(?:[\\w.+!/~^-]{0,200}[\\w~^])?)/?(?:[?#]\\S*)?$",
                         text);
    if (!ref)
        mistake(parser, "`%.80s` is not a commit, a tag, a version or a date.", text);
    return ref;
}

/* Returns false if the value has no dots. */
static bool read_range(struct parser *parser, const char *value, const char **from, const char **to)
{
    /* The quotes go round the whole range or round each end. */
    const char *inner = unwrap(parser->arena, value);
    const char *text = strpbrk(inner, "`\"'<>") ? value : inner;
    const char *dots = strstr(text, "..");
    if (!dots)
        return false;
    const char *rest = dots + strspn(dots, ".");
    if (dots == text || !*rest)
        mistake(parser, "A range needs both of its ends.");
    *from = read_ref(parser, bb_text_slice(parser->arena, text, (size_t)(dots - text)));
    *to = read_ref(parser, rest);
    return true;
}

static void set_once(struct parser *parser, const char **field, const char *name, const char *value)
{
    if (*field && !bb_text_equal(*field, value))
        mistake(parser, "`%s` is given twice.", name);
    *field = value;
}

static void take_good(struct parser *parser, const char *value)
{
    set_once(parser, &parser->slash.good, "good", read_ref(parser, value));
}

static void take_bad(struct parser *parser, const char *value)
{
    set_once(parser, &parser->slash.bad, "bad", read_ref(parser, value));
}

static void take_last_green(struct parser *parser, const char *value)
{
    set_once(parser, &parser->slash.last_green, "last-green", read_ref(parser, value));
}

static void take_find(struct parser *parser, const char *value)
{
    const char *text = unwrap(parser->arena, value);
    parser->slash.find_fix = strcasecmp(text, "fix") == 0;
    if (!parser->slash.find_fix && strcasecmp(text, "break") != 0)
        mistake(parser, "`find` takes `break` or `fix`.");
}

static bool is_run_address(struct parser *parser, const char *value)
{
    return bb_regex_capture(parser->arena, "^" RUN_ADDRESS, unwrap(parser->arena, value)) != NULL;
}

static void take_run(struct parser *parser, const char *value)
{
    struct bb_slash *slash = &parser->slash;
    const char *text = unwrap(parser->arena, value), *id = text;
    struct bb_regex *address = bb_regex_must("^" RUN_ADDRESS);
    struct bb_match match;
    if (slash->run)
        mistake(parser, "`run` is given twice.");
    if (bb_regex_find(address, text, strlen(text), 0, &match)) {
        slash->run_repo = bb_match_text(parser->arena, &match, 1);
        id = bb_match_text(parser->arena, &match, 2);
        if (match.groups[3].set)
            bb_text_to_count(bb_match_text(parser->arena, &match, 3), &slash->attempt);
    }
    bb_regex_free(address);
    if (!bb_text_to_count(id, &slash->run) || !slash->run)
        mistake(parser, "`%.80s` is not a workflow run's number or address.", text);
}

static void take_log(struct parser *parser, const char *value)
{
    const char *text = unwrap(parser->arena, value);
    if (is_run_address(parser, value))
        take_run(parser, value);
    else if (bb_regex_capture(parser->arena, "^https?://[\\w.:-]+(?:/[!-_a-~]*)?$", text))
        set_once(parser, &parser->slash.log, "log", text);
    else
        mistake(parser, "`log` needs an http or https address with no user name in it.");
}

static void take_test(struct parser *parser, const char *value)
{
    const char *text = unwrap(parser->arena, value);
    if (bb_regex_capture(parser->arena, "^(?!-)[^\\x00-\\x1f\\x7f`]+$", text))
        bb_texts_add(parser->arena, &parser->slash.tests, text);
    else
        mistake(parser, "`%.80s` is not a test's name.", text);
}

static void take_variant(struct parser *parser, const char *value)
{
    const char *text = unwrap(parser->arena, value);
    if (bb_regex_capture(parser->arena, "^[^\\x00-\\x1f\\x7f`]+$", text))
        set_once(parser, &parser->slash.variant, "variant", text);
    else
        mistake(parser, "`%.80s` is not a variant's name.", text);
}

static void take_skip(struct parser *parser, const char *value)
{
    const char *inner = unwrap(parser->arena, value);
    struct bb_texts items =
        bb_text_split(parser->arena, strpbrk(inner, "`\"'<>") ? value : inner, ',');
    for (size_t i = 0; i < items.len; i++) {
        const char *from = NULL, *to = NULL, *skipped = NULL;
        if (!read_range(parser, items.items[i], &from, &to))
            skipped = read_ref(parser, items.items[i]);
        else if (from && to)
            skipped = bb_text_format(parser->arena, "%s..%s", from, to);
        if (skipped)
            bb_texts_add(parser->arena, &parser->slash.skip, skipped);
    }
}

static const struct {
    const char *name;
    void (*take)(struct parser *parser, const char *value);
} options[] = {
    {"good", take_good},
    {"bad", take_bad},
    {"run", take_run},
    {"log", take_log},
    {"test", take_test},
    {"skip", take_skip},
    {"find", take_find},
    {"variant", take_variant},
    {"last-green", take_last_green},
    {"last_green", take_last_green},
};

static void take_option(struct parser *parser, const char *name, const char *value)
{
    for (size_t i = 0; i < BB_COUNT(options); i++) {
        if (strcasecmp(name, options[i].name) == 0) {
            options[i].take(parser, value);
            return;
        }
    }
    mistake(parser, "There is no option `%.40s`.", name);
}

static void take_word(struct parser *parser, const char *word)
{
    const char *good = NULL, *bad = NULL;
    const char *text = unwrap(parser->arena, word);
    if (bb_regex_capture(parser->arena, "(?i)^-{0,2}(fresh)[.!]*$", text)) {
        parser->slash.fresh = true;
    } else if (bb_regex_capture(parser->arena, "(?i)^-{0,2}(prove)[.!]*$", text)) {
        parser->slash.prove = true;
    } else if (is_run_address(parser, word)) {
        take_run(parser, word);
    } else if (read_range(parser, word, &good, &bad)) {
        set_once(parser, &parser->slash.good, "good", good);
        set_once(parser, &parser->slash.bad, "bad", bad);
    } else {
        mistake(parser, "`%.80s` is neither a range nor an option.", text);
    }
}

static void take_arguments(struct parser *parser, const char *text)
{
    struct bb_regex *argument = bb_regex_must(argument_pattern);
    struct bb_match match;
    size_t len = strlen(text), at = 0;
    while (!parser->slash.mistake && bb_regex_find(argument, text, len, at, &match)) {
        const char *name = bb_match_text(parser->arena, &match, 1);
        const char *value = bb_match_text(parser->arena, &match, 2);
        if (name)
            take_option(parser, name, value);
        else
            take_word(parser, value);
        at = match.groups[0].end;
    }
    bb_regex_free(argument);
    if (text[at + strspn(text + at, " \t,")])
        mistake(parser, "The command cannot be read.");
}

/* What follows the command's name, or NULL if the comment has no command. */
static const char *find_arguments(struct bb_arena *arena, const char *comment)
{
    size_t len = strlen(command_name);
    if (!strcasestr(comment, command_name))
        return NULL;
    for (size_t i = 0; i < BB_COUNT(typography); i++)
        comment = bb_text_replace(arena, comment, typography[i][0], typography[i][1]);
    struct bb_texts lines = bb_prose_lines(arena, comment);
    for (size_t i = 0; i < lines.len; i++) {
        if (strncasecmp(lines.items[i], command_name, len) != 0)
            continue;
        const char *rest = lines.items[i] + len;
        rest += strspn(rest, ".!:");
        if (!*rest || *rest == ' ' || *rest == '\t')
            return bb_text_trim(arena, rest);
    }
    return NULL;
}

struct bb_slash bb_slash_parse(struct bb_arena *arena, const char *comment)
{
    struct parser parser = {.arena = arena, .slash = {.verb = BB_SLASH_BISECT}};
    const char *arguments = find_arguments(arena, comment);
    if (!arguments)
        return (struct bb_slash){.verb = BB_SLASH_NONE};
    const char *word = bb_regex_capture(arena, "^-{0,2}([A-Za-z]+)[.,:;!?]*(?:\\s|$)", arguments);
    for (size_t i = 0; word && i < BB_COUNT(verbs); i++) {
        if (strcasecmp(word, verbs[i].word) != 0)
            continue;
        if (!strpbrk(arguments, " \t"))
            return (struct bb_slash){.verb = verbs[i].verb};
        mistake(&parser, "`/bisect %s` takes no options. Put any remarks on the next line.",
                verbs[i].word);
    }
    if (strlen(arguments) <= BB_SLASH_MAX)
        take_arguments(&parser, arguments);
    if (BB_MAX(strlen(arguments), strlen(bb_slash_text(arena, &parser.slash))) > BB_SLASH_MAX)
        mistake(&parser, "The command is longer than %d bytes.", BB_SLASH_MAX);
    if (parser.slash.run && parser.slash.log)
        mistake(&parser, "Give either `run` or `log`.");
    if (parser.slash.mistake)
        return (struct bb_slash){.verb = BB_SLASH_MISTAKE, .mistake = parser.slash.mistake};
    return parser.slash;
}

static void put_option(struct bb_buf *line, const char *name, const char *value)
{
    if (value)
        bb_buf_printf(line, " %s=`%s`", name, value);
}

const char *bb_slash_text(struct bb_arena *arena, const struct bb_slash *slash)
{
    struct bb_buf line = {0};
    bb_buf_puts(&line, command_name);
    put_option(&line, "good", slash->good);
    put_option(&line, "bad", slash->bad);
    put_option(&line, "last-green", slash->last_green);
    put_option(&line, "variant", slash->variant);
    put_option(&line, "find", slash->find_fix ? "fix" : NULL);
    if (slash->prove)
        bb_buf_puts(&line, " prove");
    if (slash->run)
        bb_buf_printf(&line, " run=%lld", (long long)slash->run);
    put_option(&line, "log", slash->log);
    for (size_t i = 0; i < slash->tests.len; i++)
        put_option(&line, "test", slash->tests.items[i]);
    for (size_t i = 0; i < slash->skip.len; i++)
        put_option(&line, "skip", slash->skip.items[i]);
    return bb_buf_finish(&line, arena);
}

struct bb_texts bb_linked_runs(struct bb_arena *arena, const char *text, const char *repo)
{
    struct bb_texts runs = {0};
    struct bb_regex *address = bb_regex_must("/([\\w.-]+/[\\w.-]+)/actions/runs/(\\d+)");
    struct bb_match match;
    size_t len = strlen(text);
    for (size_t at = 0; bb_regex_find(address, text, len, at, &match); at = match.groups[0].end)
        if (bb_github_same_name(bb_match_text(arena, &match, 1), repo))
            bb_texts_add(arena, &runs, bb_match_text(arena, &match, 2));
    bb_regex_free(address);
    return runs;
}
