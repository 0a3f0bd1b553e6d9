/* The formats that pins are written in. */
#include "spots.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPOTS_MAX = 10000,
    DIGEST_REACH_LINES = 12,
    DIGEST_REACH_BYTES = 4096,
};

#define VERSION "\\d[0-9a-z]*+(?:[.!+][0-9a-z]++)*+"
#define WHOLE "(?![-\\w*]|\\.[*${])"
#define THEN_SUFFIX "\\.\\$?\\{?\\w*NIGHTLY"
#define REQUIRES "(?<![\\w./-])<package>(?:\\[[\\w, -]*\\])?[ \\t]*\\(?===?[ \\t]*[\"']?"
#define VARIABLE "(?<![\\w-])_*(?:default_|pinned_)?"
#define ASSIGNED "[\"']?[ \\t]*(?::[ \\t]*str[ \\t]*=|[:?]?=|:-?|(?=\"))[ \\t]*f?[\"']?"
#define ADDRESS "((?:https?|file)://[^\\s\"'`${}\\\\]++)(?![${])"

/* <package> is the package's name, and <name> that or the repository's. Case is ignored, and group
 * 1 is the value. Where two formats find the same place, the first wins. */
static const struct format {
    enum bb_spot_kind kind;
    bool siblings_too;
    const char *pattern;
} formats[] = {
    /* torch==2.3.0.dev20240229+cpu, in a requirements file, a script or a pyproject.toml */
    {BB_SPOT_VERSION, true, REQUIRES "(" VERSION ")" WHOLE},
    /* torch==2.3.0.${NIGHTLY_VERSION} */
    {BB_SPOT_RELEASE, true, REQUIRES "(" VERSION ")" THEN_SUFFIX},
    /* TORCH_VERSION = "2.10.0" */
    {BB_SPOT_RELEASE, true,
     VARIABLE "<name>[_-]?(?:nightly_)?version" ASSIGNED "(" VERSION ")(?![-\\w*]|\\.\\*)"},
    /* NIGHTLY_VERSION = "dev20251025" */
    {BB_SPOT_SUFFIX, false,
     VARIABLE "(?:<name>_)?nightly(?:_version)?" ASSIGNED "\\.?(dev\\d{8})\\b"},
    /* _jax_date = '20251001' */
    {BB_SPOT_DATE, false, VARIABLE "<name>_(?:nightly_)?date" ASSIGNED "(\\d{8})\\b"},
    /* torch = "2.3.0"; - pytorch=2.3.0, for conda */
    {BB_SPOT_VERSION, true, "^[ \\t]*(?:- *)?<name> *= *\"?(?:==)?(\\d+\\." VERSION ")" WHOLE},
    /* https://.../torch-2.7.0.dev20250116%2Bcu126-cp312-... */
    {BB_SPOT_URL_VERSION, true,
     "/<package>-(" VERSION "(?:%2B[0-9a-z.]++)?)-(?:cp|py|pp)\\d[\\w.-]*\\.whl"},
    /* XLA_COMMIT = "...", "llvm_hash": "..." */
    {BB_SPOT_COMMIT, false,
     VARIABLE "<name>[_-](?:git_)?(?:commit|hash|sha1?|rev|revision|ref|pin)"
              "(?:_id|_hash|_sha)?" ASSIGNED "([0-9a-f]{7,40})\\b"},
    /* .../xla/archive/<commit>.zip, strip_prefix = "xla-<commit>", git+https://.../xla@<commit> */
    {BB_SPOT_COMMIT, false,
     "(?<![\\w-])<name>(?:/archive/|/tarball/|-|(?:\\.git)?@)([0-9a-f]{40})\\b"},
    /* git_override(remote = ".../xla.git", commit = "..."), and CMake's GIT_TAG */
    {BB_SPOT_COMMIT, false,
     "/<name>(?:\\.git)?[\"',]*\\s+(?:commit|rev|ref|GIT_TAG)[ \\t=:\"']+([0-9a-f]{40})\\b"},
    {BB_SPOT_INDEX, false,
     "^[ \\t]*(?:-[fi]|--find-links|--(?:extra-)?index-url)[ "
     "\\t=]+[\"']?([^\\s\"'${}\\\\]++)(?![${])"},
    {BB_SPOT_INDEX, false, "--(?:find-links|(?:extra-)?index-url)[ \\t=]+[\"']?" ADDRESS},
    {BB_SPOT_INDEX, false, "\\bpip3? install\\b[^\\n]{0,500}? -[fi] +[\"']?" ADDRESS},
    {BB_SPOT_INDEX, false, VARIABLE "<name>_(?:nightly|index)_url" ASSIGNED ADDRESS},
};

/* With one of these, the file's nightly suffix is not in use. */
static const char releases_only[] =
    "(?m)^(?:USE_\\w*NIGHTLY *= *False|CHANNEL *= *[\"'](?:test|release)[\"'])";

static const char digest[] =
    "(?i)(?<!@sha256:)\\b[0-9a-f]{64}\\b|\\bsha(?:256|384|512)-[a-z0-9+/]{43}";

/* What a word is when nothing around it says. The first that fits wins. */
static const struct {
    enum bb_spot_kind kind;
    const char *pattern;
} words[] = {
    {BB_SPOT_DATE, "^20\\d\\d[01]\\d[0-3]\\d$"},   {BB_SPOT_PULL, "^(?:#+\\d{1,9}|\\d{1,6})$"},
    {BB_SPOT_COMMIT, "(?i)^[0-9a-f]{7,40}$"},      {BB_SPOT_SUFFIX, "^dev\\d+$"},
    {BB_SPOT_RELEASE, "(?i)^\\d+\\." VERSION "$"}, {BB_SPOT_REF, "^\\w[\\w./+-]{0,200}$"},
};

struct scan {
    struct bb_arena *arena;
    const struct bb_pin_query *query;
    const struct bb_pin_text *text;
    struct bb_spots *spots;
};

static bool classify(struct bb_arena *arena, struct bb_spot *spot)
{
    for (size_t i = 0; i < BB_COUNT(words); i++) {
        spot->kind = words[i].kind;
        if (bb_regex_capture(arena, words[i].pattern, spot->value))
            return true;
    }
    return false;
}

/* Matches the name with any separators in it, so that torchvision finds TORCH_VISION_VERSION. */
static const char *loosely(struct bb_arena *arena, const char *name)
{
    struct bb_buf pattern = {0};
    for (const char *at = name ? bb_text_lower(arena, name) : ""; *at && pattern.len < 512; at++)
        if (strchr("abcdefghijklmnopqrstuvwxyz0123456789", *at))
            bb_buf_printf(&pattern, "%s%c", pattern.len ? "[-_.]?" : "", *at);
    if (!pattern.len)
        bb_buf_puts(&pattern, "(?!)");
    return bb_buf_finish(&pattern, arena);
}

/* The repository llvm-project is LLVM in a variable's name. */
static const char *upstream_names(struct bb_arena *arena, const struct bb_pin_query *query)
{
    const char *project = query->project ? query->project : "";
    return bb_text_format(arena, "(?:%s|%s|%s)", loosely(arena, query->package),
                          loosely(arena, project),
                          loosely(arena, bb_text_replace(arena, project, "-project", "")));
}

static struct bb_spot spot_of(struct bb_arena *arena, const struct bb_match *match, size_t group)
{
    return (struct bb_spot){.start = match->groups[group].start,
                            .end = match->groups[group].end,
                            .value = bb_match_text(arena, match, group)};
}

static void add_spot(struct scan *scan, struct bb_spot spot)
{
    BB_EACH (const struct bb_spot, other, scan->spots)
        if (spot.start < other->end && other->start < spot.end)
            return;
    BB_PUSH(scan->arena, scan->spots, spot);
}

static void scan_format(struct scan *scan, const struct format *format, const char *sibling)
{
    struct bb_arena *arena = scan->arena;
    const char *own = scan->query->package ? scan->query->package : scan->query->project;
    const char *package = loosely(arena, sibling ? sibling : own);
    const char *pattern = bb_text_format(arena, "(?im)%s", format->pattern);
    pattern = bb_text_replace(arena, pattern, "<package>", package);
    pattern = bb_text_replace(arena, pattern, "<name>",
                              sibling ? package : upstream_names(arena, scan->query));

    struct bb_regex *regex = bb_regex_must(pattern);
    struct bb_match match;
    for (size_t at = 0; scan->spots->len <= SPOTS_MAX &&
                        bb_regex_find(regex, scan->text->code, scan->text->len, at, &match);
         at = match.groups[0].end) {
        struct bb_spot spot = spot_of(arena, &match, 1);
        spot.kind = format->kind;
        spot.sibling = sibling;
        add_spot(scan, spot);
    }
    bb_regex_free(regex);
}

static void add_groups(struct scan *scan, const struct bb_match *match)
{
    for (size_t group = 1; group < BB_MATCH_GROUPS; group++) {
        struct bb_spot spot = spot_of(scan->arena, match, group);
        if (spot.value && classify(scan->arena, &spot))
            add_spot(scan, spot);
    }
}

static int scan_pattern(struct scan *scan, struct bb_error *err)
{
    const char *pattern = bb_text_format(scan->arena, "(*ANYCRLF)(?m)%s", scan->query->pattern);
    struct bb_regex *regex = bb_regex_new(pattern, err);
    if (!regex)
        return bb_error_wrap(err, "cannot use pin.pattern");
    size_t groups = bb_regex_group_count(regex);
    struct bb_match match;
    for (size_t at = 0; at < scan->text->len && scan->spots->len <= SPOTS_MAX &&
                        bb_regex_find(regex, scan->text->raw, scan->text->len, at, &match);
         at = BB_MAX(match.groups[0].end, at + 1))
        add_groups(scan, &match);
    bb_regex_free(regex);
    if (groups)
        return 0;
    bb_fail_usage(err, "pin.pattern has no group");
    return bb_error_hint(err,
                         "put parentheses around the pinned value, as in 'COMMIT = \"(\\w+)\"'");
}

static bool find_lone_spot(struct bb_arena *arena, const struct bb_pin_text *text,
                           struct bb_spot *spot)
{
    struct bb_regex *regex = bb_regex_must("\\A\\s*+(\\S++)\\s*+\\z");
    struct bb_match match;
    /* In a file that holds nothing else, "#115621" is a pull request and no comment. */
    bool found = bb_regex_find(regex, text->code, text->len, 0, &match) ||
                 bb_regex_find(regex, text->raw, text->len, 0, &match);
    bb_regex_free(regex);
    if (!found)
        return false;
    *spot = spot_of(arena, &match, 1);
    return classify(arena, spot);
}

/* A lone word belongs to the sibling that the file is named after, as vision.txt is. */
static const char *sibling_named_by(struct scan *scan, const char *path)
{
    const char *name = bb_text_lower(scan->arena, bb_path_name(path));
    const char *package = scan->query->package;
    BB_EACH (const char *, sibling, &scan->query->siblings) {
        bool extends =
            package && bb_text_starts(*sibling, package) && strlen(*sibling) > strlen(package) + 3;
        if (strstr(name, *sibling) || (extends && strstr(name, *sibling + strlen(package))))
            return *sibling;
    }
    return NULL;
}

static void scan_lone_word(struct scan *scan, const char *path)
{
    struct bb_spot spot;
    if (!find_lone_spot(scan->arena, scan->text, &spot))
        return;
    /* There, a lone word is a requirement with no version. */
    if (spot.kind == BB_SPOT_REF && strstr(bb_path_name(path), "requirements"))
        return;
    spot.sibling = sibling_named_by(scan, path);
    if (!spot.sibling || spot.kind == BB_SPOT_RELEASE)
        add_spot(scan, spot);
}

static bool is_suffix(const struct bb_spot *spot)
{
    return spot->kind == BB_SPOT_SUFFIX || spot->kind == BB_SPOT_DATE;
}

/* A release is half of a version only where the file has the other half. */
static void settle_halves(struct scan *scan)
{
    bool unused = bb_regex_capture(scan->arena, releases_only, scan->text->code) != NULL;
    bool has_suffix = false;
    size_t kept = 0;
    BB_EACH (const struct bb_spot, spot, scan->spots) {
        if (is_suffix(spot) && unused)
            continue;
        has_suffix |= is_suffix(spot);
        scan->spots->items[kept++] = *spot;
    }
    scan->spots->len = kept;
    BB_EACH (struct bb_spot, spot, scan->spots) {
        bool plain = strspn(spot->value, "0123456789.") == strlen(spot->value);
        const char *after = scan->text->raw + spot->end;
        bool completed = bb_text_starts(after, ".$") || bb_text_starts(after, ".{");
        if (spot->kind == BB_SPOT_RELEASE && !completed && !(has_suffix && plain))
            spot->kind = BB_SPOT_VERSION;
    }
}

static int by_start(const void *a, const void *b)
{
    const struct bb_spot *left = a;
    const struct bb_spot *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

int bb_pin_spots(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                 const struct bb_pin_text *text, struct bb_spots *spots, struct bb_error *err)
{
    *spots = (struct bb_spots){0};
    struct scan scan = {arena, query, text, spots};
    if (query->pattern && scan_pattern(&scan, err) < 0)
        return -1;
    bool by_pattern = spots->len > 0;
    struct bb_spots in_toml = {0};
    bb_pin_toml_spots(arena, query, text, &in_toml);
    BB_EACH (const struct bb_spot, spot, &in_toml)
        if (spots->len <= SPOTS_MAX &&
            (!by_pattern || spot->sibling || spot->kind == BB_SPOT_INDEX))
            add_spot(&scan, *spot);
    for (const struct format *format = formats; format < formats + BB_COUNT(formats); format++) {
        if (!by_pattern || format->kind == BB_SPOT_INDEX)
            scan_format(&scan, format, NULL);
        for (size_t i = 0; format->siblings_too && i < query->siblings.len; i++)
            scan_format(&scan, format, query->siblings.items[i]);
    }
    if (!spots->len)
        scan_lone_word(&scan, path);
    if (spots->len > SPOTS_MAX)
        return bb_fail_usage(err, "%s holds more than %d pins", path, SPOTS_MAX);
    settle_halves(&scan);
    if (spots->len)
        qsort(spots->items, spots->len, sizeof(*spots->items), by_start);
    return query->platform ? bb_pin_choose_platform(arena, query->platform, text, spots, err) : 0;
}

/* How far the paragraph goes from `at`, one way or the other. */
static size_t paragraph_reach(const struct bb_pin_text *text, size_t at, bool forwards)
{
    size_t room = BB_MIN(forwards ? text->len - at : at, (size_t)DIGEST_REACH_BYTES);
    size_t lines = 0;
    bool blank = false;
    for (size_t reach = 0; reach < room; reach++) {
        char next = text->raw[forwards ? at + reach : at - reach - 1];
        if (next == '\n' && (blank || ++lines > DIGEST_REACH_LINES))
            return reach;
        blank = next == '\n' || (blank && strchr(" \t\r", next));
    }
    return room;
}

bool bb_pin_digest_near(const struct bb_pin_text *text, const struct bb_spots *spots)
{
    struct bb_regex *regex = bb_regex_must(digest);
    bool found = false;
    for (size_t i = 0; i < spots->len && !found; i++) {
        const struct bb_spot *spot = &spots->items[i];
        size_t from = spot->start - paragraph_reach(text, spot->start, false);
        size_t to = spot->end + paragraph_reach(text, spot->end, true);
        found = spot->kind != BB_SPOT_INDEX && bb_regex_find(regex, text->code, to, from, NULL);
    }
    bb_regex_free(regex);
    return found;
}

/* Group 1 is the name, and group 2 the value. */
static const char *const any_pin[] = {
    "(?i)(?<![\\w./-])([a-z][\\w.-]*+)(?:\\[[\\w, -]*\\])?===?[\"']?(" VERSION ")" WHOLE,
    "(?im)^name = \"([\\w.-]++)\"\\r?\\nversion = \"(" VERSION ")\"",
    "(?i)(?<![\\w-])([a-z_][\\w-]*+)" ASSIGNED "([0-9a-f]{40})\\b",
};

struct bb_sibling_pins bb_pin_list_all(struct bb_arena *arena, const char *path,
                                       const struct bb_bytes *bytes)
{
    struct bb_pin_text text = bb_pin_decode(arena, bytes);
    struct bb_sibling_pins pins = {0};
    struct bb_spot lone;
    if (find_lone_spot(arena, &text, &lone) && lone.kind == BB_SPOT_COMMIT)
        BB_PUSH(arena, &pins, (struct bb_sibling_pin){path, bb_text_lower(arena, lone.value)});
    for (size_t i = 0; i < BB_COUNT(any_pin); i++) {
        struct bb_regex *regex = bb_regex_must(any_pin[i]);
        struct bb_match match;
        for (size_t at = 0;
             pins.len < SPOTS_MAX && bb_regex_find(regex, text.code, text.len, at, &match);
             at = match.groups[0].end)
            BB_PUSH(arena, &pins,
                    (struct bb_sibling_pin){bb_match_text(arena, &match, 1),
                                            bb_match_text(arena, &match, 2)});
        bb_regex_free(regex);
    }
    return pins;
}
