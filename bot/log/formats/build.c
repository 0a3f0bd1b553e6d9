/* Compilers, linkers and build systems. */
#include "../record.h"
#include "../signature.h"
#include "../test_output.h"
#include "formats.h"

#include <string.h>

/* Groups: the path, the line and the message. First gcc and clang, then MSVC and nvcc. */
#define DIAGNOSTIC                                                                                 \
    "^(?:Error: )?(?|((?:[A-Za-z]:)?[^\\s:][^:]*):(\\d+)(?::\\d+)?: (?:fatal "                     \
    "|internal compiler )?error: (.*)|(\\S.*?)\\((\\d+)(?:,\\d+)?\\) ?: (?:fatal "                 \
    "|catastrophic )?error(?: #?[\\w-]+)?: (.*?)(?: \\[\\S+proj\\])?)$"

enum {
    CONTEXT_LINES_MAX = 12,
    ERRORS_SHOWN = 4,
    FOLLOW_ONS_KEPT = 8,
    BLOCK_LINES_MAX = 2000,
};

/* What a compiler prints before an error. */
static const char context[] =
    "^(?:In file included from |from \\S+:\\d+[,:]|FAILED: |\\S+: (?:In |At global scope)"
    "|\\S+:\\d+:\\d+: +(?:required |in |recursively )|inlined from )";
/* What it prints under one: source lines, carets and notes. */
static const char annotation[] = "^(?:\\d* *\\||[ ~^]*\\^[ ~^]*$|.*: note: |detected during"
                                 "|instantiation of|\\d+ (?:errors?|warnings?).* generated)";

static void describe_diagnostic(struct bb_scan *scan, int at, struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_match match;
    struct bb_match source;
    bb_scan_match(scan, at, DIAGNOSTIC, &match);
    struct bb_frame frame = {.path = bb_scan_group(scan, &match, 1),
                             .line = bb_scan_number(scan, &match, 2)};
    const char *text = bb_scan_group(scan, &match, 3);
    if (bb_scan_match(scan, at + 1, "^\\d+ \\| *(.*)", &source))
        frame.code = bb_scan_group(scan, &source, 1);
    else if (bb_scan_match(scan, at + 2, "^[ ~]*\\^", NULL))
        frame.code = bb_scan_body(scan, at + 1);
    if (bb_text_starts(text, "#error"))
        frame.code = NULL;
    *draft = (struct bb_draft){.kind = BB_KIND_COMPILE, .first = at, .focus = at, .last = at};
    draft->message = bb_scan_body(scan, at);
    /* Which file meets a broken header first is up to the scheduler, and suggestions vary. */
    const char *advice = strstr(text, "; did you mean");
    draft->gist =
        bb_gist_of(arena, advice ? bb_text_slice(arena, text, (size_t)(advice - text)) : text);
    /* "expected ';'" or "static assertion failed" names nothing, so its source line must. */
    if (frame.code &&
        !bb_patterns_find(&scan->patterns, "(?:['\"`]|‘)[^'\" ]*\\w|: \\S", text, NULL))
        draft->qualifier = bb_gist_of(arena, frame.code);
    BB_PUSH(arena, &draft->frames, frame);
}

static bool continues_error(struct bb_scan *scan, int at)
{
    const struct bb_line *line = bb_scan_line(scan, at);
    return line && *line->body &&
           (line->indent > bb_scan_line(scan, 0)->indent ||
            bb_scan_match(scan, at, annotation, NULL) ||
            bb_scan_match(scan, at + 1, "^[ ~]*\\^[ ~]*$", NULL)) &&
           !bb_scan_match(scan, at, "^\\[ *\\d+(?:/\\d+|%)\\] ", NULL);
}

/* The errors after a compiler's first are mostly its echoes. */
static int read_compile_error(struct bb_scan *scan)
{
    struct bb_draft draft;
    struct bb_draft follow_on;
    bool fatal =
        strstr(scan->match.subject, "#error") || strstr(scan->match.subject, "fatal error");
    int errors = 1;
    int last = 0;
    describe_diagnostic(scan, 0, &draft);
    if (bb_scan_match(scan, 0, ": error: [\\w-]+: (?:expected|excluded) string", NULL))
        draft.kind = BB_KIND_TEST; /* FileCheck, without lit */
    while (draft.first > -CONTEXT_LINES_MAX && bb_scan_match(scan, draft.first - 1, context, NULL))
        draft.first--;
    for (; last < BLOCK_LINES_MAX; last++) {
        if (bb_scan_match(scan, last + 1, DIAGNOSTIC, NULL)) {
            if (errors++ <= FOLLOW_ONS_KEPT) {
                describe_diagnostic(scan, last + 1, &follow_on);
                follow_on.role = BB_ROLE_MINOR;
                bb_record(scan, &follow_on);
            }
        } else if (!continues_error(scan, last + 1) &&
                   (bb_scan_match(scan, last + 1, "^FAILED: ", NULL) ||
                    !bb_scan_match(scan, last + 1, context, NULL))) {
            break;
        }
        if (errors <= (fatal ? 1 : ERRORS_SHOWN))
            draft.last = last + 1;
    }
    bb_record(scan, &draft);
    return last;
}

/* Its place is on the next line. */
static int read_rust_error(struct bb_scan *scan)
{
    struct bb_match place;
    if (!bb_scan_match(scan, 1, "^--> (\\S+?):(\\d+)", &place))
        return BB_NOT_MINE;
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_draft draft = {.kind = scan->format->kind, .message = scan->match.subject};
    struct bb_frame frame = {.path = bb_scan_group(scan, &place, 1),
                             .line = bb_scan_number(scan, &place, 2)};
    struct bb_match found;
    int at = 0;
    draft.last = bb_scan_block(scan, 0, "^$", BLOCK_LINES_MAX);
    /* Many errors share a heading such as "mismatched types". The label tells them apart. */
    if (bb_scan_seek(scan, 1, draft.last, "^\\|[ |_-]*\\^", &at)) {
        if (bb_scan_match(scan, at, "\\^ (.+)", &found))
            draft.message =
                bb_text_format(arena, "%s: %s", draft.message, bb_scan_group(scan, &found, 1));
        if (bb_scan_match(scan, at - 1, "^\\d+ +\\| *(.*)", &found))
            frame.code = bb_scan_group(scan, &found, 1);
    }
    BB_PUSH(arena, &draft.frames, frame);
    bb_record(scan, &draft);
    return draft.last;
}

/* An error whose first line has a path, a line's number and a message, as groups 1 to 3. */
static struct bb_draft describe_located(struct bb_scan *scan, const struct bb_match *match)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_draft draft = {.kind = scan->format->kind, .message = match->subject};
    draft.gist = bb_gist_of(arena, bb_scan_group(scan, match, 3));
    BB_PUSH(arena, &draft.frames,
            (struct bb_frame){.path = bb_scan_group(scan, match, 1),
                              .line = bb_scan_number(scan, match, 2)});
    return draft;
}

/* Cython shows the source between two rules, and then the error. */
static int read_cython_error(struct bb_scan *scan)
{
    static const char error[] = "^(\\S+\\.(?:pyx|pxd|pxi|py)):(\\d+):\\d+: (.+)";
    struct bb_match match;
    int at = 0;
    if (!bb_scan_seek(scan, 1, CONTEXT_LINES_MAX + 4, error, &at) ||
        !bb_scan_match(scan, at, error, &match))
        return BB_NOT_MINE;
    struct bb_draft draft = describe_located(scan, &match);
    draft.focus = draft.last = at;
    int caret = 0;
    if (bb_scan_seek(scan, at, 0, "^\\^$", &caret))
        draft.frames.items[0].code = bb_scan_body(scan, caret - 1);
    bb_record(scan, &draft);
    return at;
}

/* javac's "cannot find symbol" names the symbol below. Maven prints each error twice. */
static int read_maven_error(struct bb_scan *scan)
{
    struct bb_draft draft = describe_located(scan, &scan->match);
    struct bb_match symbol;
    draft.last = bb_scan_block(scan, 0, scan->format->end, CONTEXT_LINES_MAX);
    draft.detail = bb_scan_join(scan, 1, draft.last);
    if (bb_scan_match(scan, 1, "\\bsymbol *: +(.+)", &symbol)) {
        draft.qualifier = bb_scan_group(scan, &symbol, 1);
        draft.message =
            bb_text_format(bb_scan_arena(scan), "%s: %s", draft.message, draft.qualifier);
    }
    bb_record(scan, &draft);
    return draft.last;
}

/* Sphinx says only at its end that its warnings were errors. */
static int read_sphinx_verdict(struct bb_scan *scan)
{
    static const char warning[] =
        "^(\\S.*?):(?:(\\d+):|docstring of .*:)? (?:WARNING|ERROR|CRITICAL): (.+)";
    struct bb_match match;
    int first = 0;
    for (int at = -1; bb_scan_line(scan, at) &&
                      !bb_scan_match(scan, at, "^Running Sphinx|^build finished", NULL);
         at--)
        first = bb_scan_match(scan, at, warning, NULL) ? at : first;
    if (!bb_scan_match(scan, first, warning, &match))
        return BB_NOT_MINE;
    struct bb_draft draft = describe_located(scan, &match);
    draft.first = draft.focus = first;
    bb_record(scan, &draft);
    return 0;
}

/* Ninja prints a failed command and its output together, and then lets its other jobs finish. This
 * is for the commands that are no compiler. */
static int read_ninja_failure(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind, .message = scan->match.subject};
    int last = bb_scan_block(scan, 0, scan->format->end, BLOCK_LINES_MAX);
    if (!bb_scan_match(scan, last + 1, scan->format->end, NULL))
        return BB_NOT_MINE;
    if (!bb_test_output_read(scan, 2, last, &draft)) {
        draft.gist = NULL;
        draft.unidentified = true;
    }
    draft.role = BB_ROLE_LIKELY;
    bb_record(scan, &draft);
    return 0;
}

/* Go prints a package's errors under its name, without the word "error". */
static int read_go_error(struct bb_scan *scan)
{
    if (!bb_scan_match(scan, -1, "^# \\S+", NULL))
        return BB_NOT_MINE;
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = scan->match.subject, .first = -1};
    draft.gist = bb_gist_of(bb_scan_arena(scan), bb_scan_own_group(scan, 1));
    draft.last = bb_scan_block(scan, 0, "^(?!\\S+\\.go:\\d)", BLOCK_LINES_MAX);
    bb_record(scan, &draft);
    return draft.last;
}

/* One link is one failure, named by the least of its symbols, since their order may vary. */
static int read_link_error(struct bb_scan *scan)
{
    static const char more[] = "undefined references? to|: in function |^>>> |error LNK|collect2"
                               "|multiple definition|first defined here|referenced from:|^ld: "
                               "|linker command failed|ld(?:\\.\\w+)?: error: |\\) in \\S+\\.o$";
    static const char symbol[] =
        "(?|undefined reference to .(.*)'|undefined (?:hidden )?symbol: (.*)"
        "|unresolved external symbol (\".*?\"|\\S+)|^\"(.*)\", referenced from)";
    struct bb_draft draft = {.kind = scan->format->kind, .message = scan->match.subject};
    const char *least = NULL;
    struct bb_match found;
    draft.first = bb_scan_match(scan, -1, ": [Ii]n function ", NULL) ? -1 : 0;
    while (draft.last < BLOCK_LINES_MAX && (bb_scan_match(scan, draft.last + 1, more, NULL) ||
                                            continues_error(scan, draft.last + 1)))
        draft.last++;
    for (int at = 0; at <= draft.last; at++) {
        const char *name =
            bb_scan_match(scan, at, symbol, &found) ? bb_scan_group(scan, &found, 1) : NULL;
        if (name && (!least || strcmp(name, least) < 0)) {
            least = name;
            draft.focus = at;
            draft.message = bb_scan_group(scan, &found, 0);
        }
    }
    if (least)
        draft.gist = bb_text_format(bb_scan_arena(scan), "undefined reference: %s", least);
    draft.detail = least ? bb_scan_join(scan, 0, draft.last) : NULL;
    bb_record(scan, &draft);
    return draft.last;
}

static int read_cmake_error(struct bb_scan *scan)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_draft draft = {.kind = scan->format->kind, .message = scan->match.subject};
    int text_last = bb_scan_indented(scan, 0, 200);
    draft.last = text_last;
    if (bb_scan_match(scan, text_last + 1, "^Call Stack", NULL))
        draft.last = bb_scan_indented(scan, text_last + 1, 40);
    draft.detail = bb_scan_join(scan, 1, text_last);
    if (draft.detail && bb_text_ends(draft.message, ":")) {
        const char *text =
            bb_text_replace(arena, bb_scan_join(scan, 1, BB_MIN(text_last, 5)), "\n\n", "\n");
        draft.message =
            bb_text_format(arena, "CMake Error: %s", bb_text_replace(arena, text, "\n", " "));
    }
    if (scan->match.groups[1].set)
        BB_PUSH(arena, &draft.frames,
                (struct bb_frame){.path = bb_scan_own_group(scan, 1),
                                  .line = bb_scan_number(scan, &scan->match, 2)});
    bb_record(scan, &draft);
    return draft.last;
}

/* Bazel reports a failed action, and then the action's own output says why. */
static int read_bazel_error(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind, .message = bb_scan_own_group(scan, 1)};
    int reason = 0;
    draft.last = bb_scan_block(scan, 0, scan->format->end, 30);
    if (bb_scan_match(scan, 0, " failed: \\((?:Exit|Killed|Segm|Abort)|failed: error executing",
                      NULL)) {
        draft.kind = BB_KIND_COMPILE;
        draft.role = BB_ROLE_WRAPPER;
        draft.unidentified = true;
        bb_record(scan, &draft);
        return 0;
    }
    draft.detail = bb_scan_join(scan, 1, draft.last);
    if (bb_scan_seek(scan, 0, draft.last, "^Error(?: in \\w+)?: ", &reason)) {
        draft.message = bb_scan_body(scan, reason);
        draft.focus = reason;
    }
    bb_record(scan, &draft);
    return draft.last;
}

const struct bb_format bb_build_formats[] = {
    {"undefined reference|undefined symbol|undefined hidden|error LNK|Undefined symbols"
     "|multiple definition|file not recognized|cannot find -l|unable to find library"
     "|library not found|ld: error|lld: error|ld: cannot|relocation |DSO missing"
     "|error adding symbols|duplicate symbol",
     "^(?!.*\\bwarning: )(?:.*(?:undefined reference to |error LNK\\d+|multiple definition of "
     "|: file not recognized|error adding symbols|can not be used when making|relocation truncated)"
     "|Undefined symbols for |\\S*\\b(?:ld|lld|mold)(?:\\.\\w+)?: (?:error: |cannot |library ))",
     read_link_error, .kind = BB_KIND_LINK},
    {"error: |error C|error #", DIAGNOSTIC, read_compile_error, .kind = BB_KIND_COMPILE},
    {"error[E|error: ", "^error(?:\\[E\\d+\\])?: ", read_rust_error, .kind = BB_KIND_COMPILE},
    {".go:1|.go:2|.go:3|.go:4|.go:5|.go:6|.go:7|.go:8|.go:9", "^\\S+\\.go:\\d+:\\d+: (.+)",
     read_go_error, .kind = BB_KIND_COMPILE},
    {"error: |nvcc fatal|error D8",
     "^(?:\\S*(?:cc1\\w*|gcc|[cg]\\+\\+|clang\\S*|\\bcc)(?:-\\d+)?: (?:fatal "
     "|internal compiler )?error: (?!linker command|.*failed with exit|.*exit code)|nvcc fatal"
     "|cl : Command line error)",
     bb_record_plain_error, .kind = BB_KIND_COMPILE},
    {"CMake Error", "^CMake Error(?: at (.+?):(\\d+)| in |:)", read_cmake_error,
     .kind = BB_KIND_CONFIGURE},
    {"ERROR: ",
     "^(?:\\(\\S+\\) )?ERROR: (?|\\S+(?:BUILD|WORKSPACE|\\.bazel|\\.bzl):\\d+:\\d+: (.+)"
     "|((?:no such (?:package|target)|[Ee]rror loading package"
     "|An error occurred during the fetch).*))",
     read_bazel_error, BB_KIND_CONFIGURE,
     "^(?:\\(\\S+\\) )?(?:INFO|ERROR|WARNING|FAILED|Target|Loading|Analyzing)\\b"},
    {"Error compiling Cython", "^Error compiling Cython file:$", read_cython_error,
     .kind = BB_KIND_COMPILE},
    {".java:[", "^(?:\\d+ )?\\[ERROR\\] (\\S.*?\\.java):\\[(\\d+),\\d+\\] (?:error: )?(.+)",
     read_maven_error, BB_KIND_COMPILE,
     "^(?:\\d+ )?(?:\\[(?!ERROR\\] +(?:symbol|location|reason|required|found))|$)"},
    {"build finished with problems", "^build finished with problems", read_sphinx_verdict,
     .kind = BB_KIND_COMPILE},
    {"FAILED: ", "^FAILED: (?!Build did)", read_ninja_failure, BB_KIND_COMPILE,
     "^(?:\\[\\d+/\\d+\\] |ninja: build stopped|FAILED: )"},
    {"configure: error|meson.build:|ninja: error|No rule to make",
     "^(?:configure: error: |\\S*meson\\.build:\\d+:\\d+: ERROR|ninja: error: "
     "|g?make\\S*: \\*\\*\\* No rule to make)",
     bb_record_plain_error, .kind = BB_KIND_CONFIGURE},
    {0},
};
