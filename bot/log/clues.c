#include "clues.h"

#include "signature.h"
#include "symbols.h"
#include "traceback.h"

#include <string.h>

enum {
    CLUES_MAX = 32,
    MESSAGE_CLUES_MAX = 16,
    CLUE_BYTES_MIN = 3,
    CLUE_BYTES_MAX = 120,
    FRAMES_MAX = 8,
};

/* Group 1 is a path, whose folders are the machine's, and group 2 a name. */
static const char token[] =
    "(?<![\\w@/.])((?:[A-Za-z]:)?[/\\\\][^\\s:'\"(),]+)"
    "|(?<![\\w%])(?<!\\d\\.)(C\\+\\+\\d\\d|[A-Za-z_]\\w*(?:(?:::|[./])[A-Za-z_]\\w*)*)";

/* In prose, these shapes set an identifier apart from a word. */
static const char code_like[] = "[_./+]|::|[a-z\\d][A-Z]|^[A-Z]{2,}[a-z]|[a-z]\\d";

static const char commonplace[] =
    "^(?:[\\w.]*(?:Error|Exception|Warning)|(?:self\\.)?assert\\w*|__(?:init|call|main|cdecl)(?:__)"
    "?"
    /* Python's words */
    "|self|cls|args|kwargs|None|True|False|and|not|for|def|del|try|with|from|import|return|raise"
    "|lambda|else|elif|while|yield|await|except|pass|len|str|list|dict|range|print|super|isinstance"
    /* C's */
    "|class|struct|const|void|int|bool|long|char|float|double|unsigned|auto|static|include"
    "|std(?:::.*)?"
    /* and those of every log */
    "|main|module|exec|wrapper|wrapped|inner|forward|test|e\\.g|i\\.e|collect2|CMake|dev\\d+|gw\\d+"
    "|tmp\\w{8}.*)$";

struct collector {
    struct bb_scan *scan;
    struct bb_arena *arena;
    struct bb_texts clues;
    size_t limit;
};

static void add(struct collector *collector, const char *clue)
{
    size_t len = strlen(clue);
    if (len < CLUE_BYTES_MIN || len > CLUE_BYTES_MAX || collector->clues.len >= collector->limit ||
        bb_texts_contain(&collector->clues, clue) ||
        bb_patterns_find(&collector->scan->patterns, commonplace, clue, NULL))
        return;
    BB_PUSH(collector->arena, &collector->clues, bb_text_utf8(collector->arena, clue, len));
}

/* A diff rarely spells a name with its namespace, so its last part is a clue too. */
static void add_name(struct collector *collector, const char *name)
{
    static const char file_name[] = "/|\\.(?:py[ix]?|[ch](?:pp|c|u|uh)?|yaml|txt|cmake|mlir|so|o)$";
    const char *last = name + strlen(name);
    while (last > name && last[-1] != ':' && last[-1] != '.')
        last--;
    if (bb_text_starts(name, "self."))
        name += strlen("self.");
    if (!bb_text_starts(name, "std::") &&
        !bb_patterns_find(&collector->scan->patterns, file_name, name, NULL))
        add(collector, last);
    add(collector, name);
}

/* The types of its parameters follow its name: a change to one of them changes the symbol too. */
static void add_symbol(struct collector *collector, const char *signature)
{
    struct bb_scan *scan = collector->scan;
    const struct bb_regex *type = bb_patterns_get(&scan->patterns, "\\b\\w+(?:::\\w+)+");
    const char *rest = strchrnul(signature, '(');
    add_name(collector, bb_symbol_name(bb_scan_arena(scan), signature));
    for (struct bb_match match; bb_regex_find(type, rest, strlen(rest), 0, &match);
         rest += match.groups[0].end)
        add(collector, bb_scan_group(scan, &match, 0));
}

static void add_path(struct collector *collector, const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    if (strchr(name, '.') && !strstr(name, ".so"))
        add(collector, name);
}

static bool is_quoted(const struct bb_match *match)
{
    size_t start = match->groups[0].start;
    return start && strchr("'\"`\x98", match->subject[start - 1]) &&
           (start < 2 || !strchr("nt", match->subject[start - 2]));
}

/* In code every name counts. In prose only those do that are quoted or look like code. */
static void add_names(struct collector *collector, const char *text, bool is_code)
{
    struct bb_scan *scan = collector->scan;
    const struct bb_regex *regex = bb_patterns_get(&scan->patterns, token);
    size_t len = text ? strlen(text) : 0;
    struct bb_match match;
    for (size_t at = 0; at < len && collector->clues.len < collector->limit &&
                        bb_regex_find(regex, text, len, at, &match);
         at = match.groups[0].end) {
        const char *name = bb_scan_group(scan, &match, 0);
        const char *demangled = bb_symbol_demangle(bb_scan_arena(scan), name);
        if (demangled)
            add_symbol(collector, demangled);
        else if (match.groups[1].set)
            add_path(collector, name);
        else if (is_code || is_quoted(&match) ||
                 bb_patterns_find(&scan->patterns, code_like, name, NULL))
            add_name(collector, name);
    }
}

/* A source line's strings and comment are prose. */
static void add_code(struct collector *collector, const char *code)
{
    struct bb_arena *arena = bb_scan_arena(collector->scan);
    const struct bb_regex *prose =
        bb_patterns_get(&collector->scan->patterns, "\"[^\"]* [^\"]*\"|'[^']* [^']*'|  # .*");
    size_t at = 0;
    for (struct bb_match match; bb_regex_find(prose, code, strlen(code), at, &match);
         at = match.groups[0].end) {
        add_names(collector, bb_text_slice(arena, code + at, match.groups[0].start - at), true);
        add_names(collector, bb_match_text(arena, &match, 0), false);
    }
    add_names(collector, code + at, true);
}

static void add_frames(struct collector *collector, const struct bb_frames *frames)
{
    size_t used = 0;
    BB_EACH (const struct bb_frame, frame, frames) {
        if (bb_frame_is_harness(collector->scan, frame))
            continue;
        if (used++ == FRAMES_MAX)
            break;
        if (frame->function && frame->function[0] != '<')
            add_name(collector, frame->function);
        if (frame->code)
            add_code(collector, frame->code);
        if (!frame->function)
            add_path(collector, frame->path);
    }
}

struct bb_texts bb_clues_of(struct bb_scan *scan, const struct bb_draft *draft,
                            struct bb_arena *arena)
{
    struct collector collector = {.scan = scan, .arena = arena, .limit = MESSAGE_CLUES_MAX};
    if (draft->kind == BB_KIND_INFRA)
        return collector.clues;
    /* A compiler's message starts with its file, which says less than the names after it. */
    const char *said = strstr(draft->message, ": error");
    add_names(&collector, said ? said : draft->message, false);
    add_names(&collector, draft->detail, false);
    collector.limit = CLUES_MAX - 1;
    add_frames(&collector, &draft->frames);
    collector.limit = CLUES_MAX;
    if (draft->test)
        add(&collector, bb_test_name(bb_scan_arena(scan), draft->test));
    return collector.clues;
}
