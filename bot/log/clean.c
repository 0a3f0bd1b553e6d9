#include "clean.h"

#include "bisectbot/base/map.h"

#include <string.h>

#define CLOCK "\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d+)?"
#define STAMP "\\d{4}-\\d\\d-\\d\\dT" CLOCK "(?:Z|[+-]\\d\\d:?\\d\\d)?"

/* What CI services, launchers and people put before a line, outermost first. Group 1 names the
 * process that printed it, and group 2 is a mark of an error. */
static const char prefixes[] =
    "^(?:(?:[^\\t]{1,200}\\t[^\\t]{1,200}\\t\\W{0,9})??" STAMP        /* GitHub, its CLI, Azure */
    "(?: \\d\\d[OE]\\+?)?(?: |$)"                                     /* GitLab */
    "|\\[(?:" STAMP "|(?:\\d{4}-\\d\\d-\\d\\d )?" CLOCK ")\\](?: |$)" /* Jenkins, TeamCity */
    "|(?:[A-Z][a-z]{2} [ \\d]\\d |\\d{4}[-/]\\d\\d[-/]\\d\\d )?" CLOCK "(?: |$)" /* ts, Go */
    "|[A-Z][a-z]{2}, \\d\\d [A-Z][a-z]{2} \\d{4} " CLOCK " GMT(?: |$)"           /* a browser */
    "){0,3}"
    "(?:#\\d+ \\d+\\.\\d+(?: |$)|\\d+\\.\\d{1,3} (?=\\S*[:A-Za-z]|  ))?" /* docker build */
    "( *\\[(?:rank|default)\\d+\\]: ?"                                   /* torchrun */
    "|\\[\\d+,\\d+\\]<std(?:out|err)>:"                                  /* mpirun */
    "|\\([\\w .]{1,60} pid=\\d+[^)]{0,40}\\) ?"                          /* Ray */
    "|[\\w.-]{1,60}[-_]\\d+ +\\| ?"                                      /* docker compose */
    "| {0,5}\\d{1,3}>(?=\\S))?"                                          /* MSBuild */
    "(?:ERROR \\d\\d-\\d\\d " CLOCK " \\[\\S+:\\d+\\](?: |$))?"          /* vLLM */
    "(?:\\d{1,4}:(?: |$))?"                                              /* ctest -V */
    "(?:# \\|(?: |$))?"                                                  /* lit */
    "(?:INTERNALERROR> ?)?"                                              /* pytest */
    "(##\\[error\\]|::error(?: [^:]*)?::)?";

/* The length of the escape sequence at `text`. */
static size_t escape_len(const char *text, size_t len)
{
    size_t at = 2;
    if (len < 2)
        return len;
    if (text[1] == '[') {
        while (at < len && text[at] >= 0x20 && text[at] < 0x40)
            at++;
    } else if (text[1] == ']' || text[1] == '_') {
        /* A title, a link or Buildkite's timestamp, up to BEL or to ESC and a backslash. */
        while (at < len && text[at] != '\a' && text[at] != '\033')
            at++;
        at += at < len && text[at] == '\033';
    } else if (text[1] != '(' && text[1] != ')') {
        return 2;
    }
    return BB_MIN(at + 1, len);
}

/* Eight bytes at a time: whether each is printable ASCII. */
static bool is_plain_word(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof(word));
    return !((word | (word - 0x2020202020202020U)) & 0x8080808080808080U);
}

static bool starts(const char *text, size_t len, const char *prefix)
{
    return len >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

struct screen {
    char *out;
    size_t len;
    bool returned; /* the next character starts the line again */
};

static void show(struct screen *screen, const char *text, size_t len)
{
    if (screen->returned)
        screen->len = 0;
    screen->returned = false;
    memcpy(screen->out + screen->len, text, len);
    screen->len += len;
}

/* Handles the character or sequence at `raw` and returns its length. */
static size_t show_next(struct screen *screen, const char *raw, size_t len)
{
    if (*raw == '\033')
        return escape_len(raw, len);
    if (starts(raw, len, "\xef\xbb\xbf"))
        return 3;
    if (starts(raw, len, "\xc2\xa0")) { /* browsers copy indentation as no-break spaces */
        show(screen, " ", 1);
        return 2;
    }
    if (*raw == '\r')
        screen->returned = true;
    else if (*raw == '\b' && screen->len)
        screen->len--;
    else if (*raw == '\t' || (unsigned char)*raw >= ' ')
        show(screen, raw, 1);
    return 1;
}

static void show_all(struct screen *screen, const char *raw, size_t len)
{
    for (size_t at = 0; at < len;) {
        if (len - at >= 8 && is_plain_word(raw + at)) {
            show(screen, raw + at, 8);
            at += 8;
        } else {
            at += show_next(screen, raw + at, len - at);
        }
    }
}

size_t bb_clean_controls(const char *raw, size_t len, char *out)
{
    struct screen screen = {.out = out};
    if (len > BB_LINE_MAX) {
        size_t end_len = BB_LINE_MAX / 2 - 3;
        show_all(&screen, raw, end_len);
        show(&screen, " ... ", 5);
        show_all(&screen, raw + len - end_len, end_len);
    } else {
        show_all(&screen, raw, len);
    }
    while (screen.len && (out[screen.len - 1] == ' ' || out[screen.len - 1] == '\t'))
        screen.len--;
    out[screen.len] = '\0';
    return screen.len;
}

/* GitHub shows a step's script in bold cyan, straight after the timestamp. */
static bool is_echo(const char *raw, size_t len)
{
    const char *escape = memchr(raw, '\033', BB_MIN(len, 36));
    return escape && (escape == raw || (escape - raw > 2 && escape[-2] == 'Z')) &&
           starts(escape, len - (size_t)(escape - raw), "\033[36;1m");
}

void bb_clean_line(struct bb_patterns *patterns, const char *raw, size_t len, char *out,
                   struct bb_line *line)
{
    struct bb_match match;
    size_t out_len = bb_clean_controls(raw, len, out);
    *line = (struct bb_line){.text = out, .echoed = is_echo(raw, len)};
    if (bb_regex_find(bb_patterns_get(patterns, prefixes), out, out_len, 0, &match)) {
        line->text += match.groups[0].end;
        line->annotated = match.groups[2].set;
        line->source =
            bb_hash(out + match.groups[1].start, match.groups[1].end - match.groups[1].start);
    }
    line->indent = strspn(line->text, " \t");
    line->body = line->text + line->indent;
}
