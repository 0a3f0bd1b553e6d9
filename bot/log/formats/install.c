/* Installers that find no version, or no set of versions, that will do. */
#include "../record.h"
#include "formats.h"

#include <stdio.h>
#include <string.h>

static const char missing_note[] =
    "The index has no such version for this platform and interpreter. A nightly may never have "
    "been built for them, or may have expired.";
static const char conflict_note[] =
    "The requested packages pin different versions of one dependency. Ask for a set that was "
    "published together.";

/* The version is left out of the gist: the next night lacks another, for the same reason. */
static void describe_missing(struct bb_scan *scan, const struct bb_match *match,
                             struct bb_draft *draft)
{
    const char *name = bb_scan_group(scan, match, 1);
    const char *version = bb_scan_group(scan, match, 2);
    draft->note = missing_note;
    draft->gist = bb_text_format(bb_scan_arena(scan), "no distribution: %s",
                                 bb_text_lower(bb_scan_arena(scan), name));
    struct bb_package *package =
        version ? bb_inventory_version(&scan->inventory, name, version, BB_SEEN_WANTED) : NULL;
    if (package)
        (void)snprintf(package->missing, sizeof(package->missing), "%s", version);
}

static int read_pip_missing(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind, .message = scan->match.subject};
    if (bb_scan_seek(scan, 1, 3, "^ERROR: No matching distribution", &draft.last))
        draft.message = bb_scan_body(scan, draft.last);
    describe_missing(scan, &scan->match, &draft);
    /* pip says the same when it could not reach the index at all. */
    if (strstr(scan->match.subject, "from versions: none") &&
        bb_scan_seek(scan, -1, -3, "Retry\\(total=0,|^Could not fetch URL", &draft.first)) {
        draft.message = bb_text_format(bb_scan_arena(scan), "Max retries exceeded with url: %s",
                                       bb_scan_body(scan, draft.first));
    }
    bb_record(scan, &draft);
    return draft.last;
}

static int read_pip_conflict(struct bb_scan *scan)
{
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = scan->match.subject, .note = conflict_note};
    int cause = 0;
    if (bb_scan_seek(scan, 0, 4, "^The conflict is caused by", &cause))
        draft.last = bb_scan_indented(scan, cause, 200);
    draft.detail = bb_scan_join(scan, 1, draft.last);
    bb_record(scan, &draft);
    return draft.last;
}

/* uv wraps its explanation to the terminal's width. */
static int read_uv(struct bb_scan *scan)
{
    static const char missing[] = "(?|no version of ([\\w.-]+)(?:\\{.*?\\})?==([\\w.+!]*\\w)"
                                  "|Because ([\\w.-]+) was not found in"
                                  "|([\\w.-]+)==([\\w.+!]*\\w) has no wheels)";
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_draft draft = {.kind = scan->format->kind, .note = conflict_note};
    struct bb_match found;
    draft.last = BB_MAX(bb_scan_indented(scan, 0, 60), 0);
    if (bb_scan_match(scan, 1, "Because ", NULL))
        draft.last = bb_scan_indented(scan, 1, 60);
    const char *text = draft.last ? bb_scan_join(scan, 1, draft.last) : scan->match.subject;
    text = bb_text_replace(arena, text, "\n", " ");
    draft.message = strstr(text, "Because") ? strstr(text, "Because") : text;
    if (bb_patterns_find(&scan->patterns, missing, text, &found))
        describe_missing(scan, &found, &draft);
    bb_record(scan, &draft);
    return draft.last;
}

const struct bb_format bb_install_formats[] = {
    {"satisfies the req|No matching dist",
     "^(?:ERROR: )?(?:Could not find a version that satisfies the requirement"
     "|No matching distribution found for) ([\\w.-]+)(?:\\[\\S*\\])?(?:==([\\w.+!]+))?",
     read_pip_missing, .kind = BB_KIND_RESOLVE},
    {"Cannot install ", "^ERROR: Cannot install .* conflicting dependencies", read_pip_conflict,
     .kind = BB_KIND_RESOLVE},
    {"No solution found", "^\\S* ?No solution found when resolving", read_uv,
     .kind = BB_KIND_RESOLVE},
    {"not a supported wheel|different Python|MATCH THE HASHES|HTTP error 40|can't be installed"
     "|PackagesNotFound|UnsatisfiableError|ResolvePackageNot|Could not solve|Unable to locate pack"
     "|version solving failed",
     "^(?:ERROR: (?:.*is not a supported wheel|.*requires a different Python|THESE PACKAGES DO NOT"
     "|HTTP error 40[34] )|error: Distribution .* can't be installed|PackagesNotFoundError"
     "|\\w*UnsatisfiableError|ResolvePackageNotFound|.*Could not solve for environment"
     "|E: Unable to locate package|.*version solving failed)",
     bb_record_plain_error, .kind = BB_KIND_RESOLVE},
    {"failed to select a version|no matching package named", /* Cargo */
     "^error: (?:failed to select a version|no matching package named)", bb_record_plain_error,
     BB_KIND_RESOLVE, "^(?:\\+ |\\$ |error: )"},
    {"No match for argument|nothing provides", /* dnf */
     "^(?:No match for argument: |(?:- |Problem[ \\d]*: )?nothing provides )",
     bb_record_plain_error, .kind = BB_KIND_RESOLVE},
    {0},
};
