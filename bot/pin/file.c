/* From the places where pins stand to their values, and back. */
#include "spots.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/regex.h"

#include <string.h>

static const char *without_local(struct bb_arena *arena, const char *version)
{
    return bb_text_slice(arena, version, strcspn(version, "+"));
}

static const char *unescape(struct bb_arena *arena, const char *version)
{
    return bb_text_replace(arena, bb_text_replace(arena, version, "%2B", "+"), "%2b", "+");
}

/* One may say more than the other: 2.3.0 and 2.3.0+cpu, or a short id and a full one. */
static bool versions_agree(const char *a, const char *b)
{
    size_t len = strcspn(a, "+");
    return len == strcspn(b, "+") && strncmp(a, b, len) == 0;
}

static bool commits_agree(const char *a, const char *b)
{
    return bb_text_starts(a, b) || bb_text_starts(b, a);
}

struct merge {
    struct bb_arena *arena;
    struct bb_texts *conflicts;
    const char *where;
};

static void merge_value(const struct merge *merge, const char *what, const char **value,
                        const char *more, bool (*agree)(const char *, const char *))
{
    if (!more)
        return;
    if (*value && !agree(*value, more))
        bb_texts_add(merge->arena, merge->conflicts,
                     bb_text_format(merge->arena, "%s pins %s %s, but an earlier pin says %s",
                                    merge->where, what, more, *value));
    else if (!*value || strlen(more) > strlen(*value))
        *value = more;
}

static struct bb_sibling_pin *find_sibling(const struct bb_sibling_pins *pins, const char *package)
{
    BB_EACH (struct bb_sibling_pin, pin, pins)
        if (bb_text_equal(pin->package, package))
            return pin;
    return NULL;
}

void bb_pin_merge(struct bb_arena *arena, struct bb_pin_values *values,
                  const struct bb_pin_values *more, const char *where)
{
    struct merge merge = {arena, &values->conflicts, where};
    merge_value(&merge, "commit", &values->commit, more->commit, commits_agree);
    merge_value(&merge, "version", &values->version, more->version, versions_agree);
    merge_value(&merge, "ref", &values->ref, more->ref, bb_text_equal);
    BB_EACH (const struct bb_sibling_pin, sibling, &more->siblings) {
        struct bb_sibling_pin *known = find_sibling(&values->siblings, sibling->package);
        if (known)
            merge_value(&merge, known->package, &known->version, sibling->version, versions_agree);
        else
            BB_PUSH(arena, &values->siblings, *sibling);
    }
    bb_texts_merge(arena, &values->indexes, more->indexes);
    bb_texts_merge(arena, &values->conflicts, more->conflicts);
    values->has_digest |= more->has_digest;
}

bool bb_pin_found(const struct bb_pin_values *values)
{
    return values->commit || values->version || values->ref || values->siblings.len;
}

static const char *nightly_suffix(struct bb_arena *arena, const struct bb_spots *spots)
{
    BB_EACH (const struct bb_spot, spot, spots) {
        if (spot->kind == BB_SPOT_SUFFIX)
            return spot->value;
        if (spot->kind == BB_SPOT_DATE)
            return bb_text_format(arena, "dev%s", spot->value);
    }
    return NULL;
}

static struct bb_pin_values values_of(struct bb_arena *arena, const struct bb_spot *spot,
                                      const char *suffix)
{
    struct bb_pin_values values = {0};
    const char *version = NULL;
    if (spot->elsewhere)
        return values;
    switch (spot->kind) {
    case BB_SPOT_COMMIT:
        values.commit = bb_text_lower(arena, spot->value);
        break;
    case BB_SPOT_REF:
        values.ref = spot->value;
        break;
    case BB_SPOT_PULL:
        values.ref = bb_text_format(arena, "pull/%s/head", spot->value + strspn(spot->value, "#"));
        break;
    case BB_SPOT_VERSION:
    case BB_SPOT_URL_VERSION:
        version = unescape(arena, spot->value);
        break;
    case BB_SPOT_RELEASE:
        version = suffix ? bb_text_format(arena, "%s.%s", spot->value, suffix) : NULL;
        break;
    case BB_SPOT_INDEX:
        bb_texts_add(arena, &values.indexes, spot->value);
        break;
    case BB_SPOT_SUFFIX:
    case BB_SPOT_DATE:
        break;
    }
    if (version && spot->sibling)
        BB_PUSH(arena, &values.siblings, (struct bb_sibling_pin){spot->sibling, version});
    else
        values.version = version;
    return values;
}

int bb_pin_parse(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                 const struct bb_bytes *bytes, struct bb_pin_values *values, struct bb_error *err)
{
    *values = (struct bb_pin_values){0};
    struct bb_pin_text text = bb_pin_decode(arena, bytes);
    struct bb_spots spots;
    if (bb_pin_spots(arena, query, path, &text, &spots, err) < 0)
        return -1;
    const char *suffix = nightly_suffix(arena, &spots);
    BB_EACH (const struct bb_spot, spot, &spots) {
        struct bb_pin_values more = values_of(arena, spot, suffix);
        bb_pin_merge(arena, values, &more, path);
    }
    values->has_digest = bb_pin_digest_near(&text, &spots);
    /* A file that names a nightly by its date alone still pins it. */
    if (suffix && !bb_pin_found(values))
        values->ref = suffix + strlen("dev");
    return 0;
}

int64_t bb_pin_pull_request(struct bb_arena *arena, const struct bb_bytes *bytes)
{
    struct bb_pin_text text = bb_pin_decode(arena, bytes);
    const char *digits = bb_regex_capture(
        arena, "(?m)^[ \\t]*(?:#*|\\S*pull/|[\\w.-]+/[\\w.-]+#)(\\d{1,9})(?:/\\w*)?\\s*$",
        text.raw);
    return bb_text_count_or_zero(digits);
}

static const char *spell_commit(struct bb_arena *arena, const char *old, const char *commit)
{
    if (!commit || !strpbrk(old, "ABCDEF") || strpbrk(old, "abcdef"))
        return commit;
    char *upper = bb_text_copy(arena, commit);
    for (char *at = upper; *at; at++)
        if (*at >= 'a' && *at <= 'f')
            *at = (char)(*at - 'a' + 'A');
    return upper;
}

/* A file has a local part such as +cpu or not by its owner's choice: macOS wheels have none. */
static const char *spell_version(struct bb_arena *arena, const char *old, const char *version)
{
    const char *old_local = strchr(unescape(arena, old), '+');
    const char *new_local = strchr(version, '+');
    if (!old_local)
        return without_local(arena, version);
    return bb_text_format(arena, "%s%s%s", without_local(arena, version),
                          strchr(old, '+') ? "+" : "%2B", (new_local ? new_local : old_local) + 1);
}

/* A release's tag stays one; any other ref becomes a commit. */
static const char *spell_ref(struct bb_arena *arena, const char *old,
                             const struct bb_pin_target *target)
{
    const char *prefix = bb_regex_capture(arena, "^((?:tags/)?v)\\d+(?:\\.\\d+)+$", old);
    const char *version = target->version ? without_local(arena, target->version) : NULL;
    if (prefix && version && strspn(version, "0123456789.") == strlen(version))
        return bb_text_format(arena, "%s%s", prefix, version);
    return target->commit;
}

static const char *half_of(struct bb_arena *arena, enum bb_spot_kind kind, const char *version)
{
    if (kind == BB_SPOT_RELEASE)
        return bb_regex_capture(arena, "^(.+)\\.dev\\d+", version);
    return bb_regex_capture(arena, kind == BB_SPOT_DATE ? "\\.dev(\\d+)" : "\\.(dev\\d+)", version);
}

/* `*value` is NULL where the spot stays as it is. */
static int new_value(struct bb_arena *arena, const struct bb_spot *spot,
                     const struct bb_pin_target *target, const char **value, struct bb_error *err)
{
    const char *version = target->version;
    if (spot->sibling) {
        const struct bb_sibling_pin *sibling = find_sibling(&target->siblings, spot->sibling);
        version = sibling ? sibling->version : NULL;
    }
    *value = NULL;
    if (spot->stays)
        return 0;
    if (spot->kind == BB_SPOT_COMMIT)
        *value = spell_commit(arena, spot->value, target->commit);
    else if (spot->kind == BB_SPOT_REF || spot->kind == BB_SPOT_PULL)
        *value = spell_ref(arena, spot->value, target);
    else if (!version || spot->kind == BB_SPOT_INDEX)
        return 0;
    else if (spot->kind == BB_SPOT_VERSION || spot->kind == BB_SPOT_URL_VERSION)
        *value = spell_version(arena, spot->value, version);
    else if (!(*value = half_of(arena, spot->kind, version)))
        return bb_fail_usage(
            err, "the file pins a nightly by its release and date, but %s is not a nightly",
            version);
    return 0;
}

/* Versions come from an index, and the files they go into are scripts. */
static int check_word(struct bb_arena *arena, const char *value, struct bb_error *err)
{
    if (!value || bb_regex_capture(arena, "\\A[\\w.!+%/-]+\\z", value))
        return 0;
    return bb_fail(err, "'%s' is neither a version nor a commit", value);
}

int bb_pin_rewrite(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                   const struct bb_bytes *bytes, const struct bb_pin_target *target,
                   struct bb_bytes *rewritten, struct bb_error *err)
{
    struct bb_pin_text text = bb_pin_decode(arena, bytes);
    struct bb_spots spots;
    if (bb_pin_spots(arena, query, path, &text, &spots, err) < 0)
        return -1;
    struct bb_buf out = {0};
    size_t copied = 0;
    BB_EACH (const struct bb_spot, spot, &spots) {
        const char *value = NULL;
        if (new_value(arena, spot, target, &value, err) < 0 || check_word(arena, value, err) < 0) {
            bb_buf_release(&out);
            return bb_error_wrap(err, "cannot rewrite the pin in %s", path);
        }
        if (!value)
            continue;
        bb_buf_append(&out, text.whole.data + copied, text.start + spot->start - copied);
        bb_buf_puts(&out, value);
        copied = text.start + spot->end;
    }
    bb_buf_append(&out, text.whole.data + copied, text.whole.len - copied);
    struct bb_buf encoded = {0};
    if (text.utf16 && copied)
        bb_decode_convert(&encoded, text.utf16, "UTF-8", out.data, out.len);
    else
        bb_buf_append(&encoded, copied ? out.data : bytes->data, copied ? out.len : bytes->len);
    bb_buf_release(&out);
    rewritten->len = encoded.len;
    rewritten->data = bb_buf_finish(&encoded, arena);
    return 0;
}
