#include "bisectbot/model/candidate.h"

#include "bisectbot/base/json.h"

#include <jansson.h>
#include <string.h>

enum {
    PACKAGES_NAMED_MAX = 3
};

static int compare(struct bb_component one, struct bb_component other)
{
    if (one.kind != other.kind)
        return one.kind < other.kind ? -1 : 1;
    return one.name && other.name ? strcmp(one.name, other.name) : 0;
}

bool bb_component_equal(struct bb_component one, struct bb_component other)
{
    return compare(one, other) == 0;
}

bool bb_revision_equal(const struct bb_revision *one, const struct bb_revision *other)
{
    return one->from == other->from && bb_text_equal(one->commit, other->commit) &&
           bb_text_equal(one->version, other->version) && bb_text_equal(one->base, other->base) &&
           one->base_from == other->base_from && bb_text_equal(one->reverted, other->reverted) &&
           bb_text_equal(one->applied, other->applied) && bb_text_equal(one->like, other->like) &&
           one->later_siblings == other->later_siblings && one->yields == other->yields &&
           bb_component_equal(one->component, other->component);
}

const char *bb_revision_beneath(const struct bb_revision *revision)
{
    return revision->base ? revision->base : revision->commit;
}

enum bb_origin bb_revision_origin(const struct bb_revision *revision)
{
    return revision->base ? revision->base_from : revision->from;
}

const struct bb_revision *bb_candidate_find(const struct bb_candidate *candidate,
                                            struct bb_component component)
{
    BB_EACH (const struct bb_revision, revision, &candidate->revisions)
        if (bb_component_equal(revision->component, component))
            return revision;
    return NULL;
}

struct bb_candidate bb_candidate_with(struct bb_arena *arena, struct bb_candidate candidate,
                                      struct bb_revision revision)
{
    struct bb_revisions old = candidate.revisions, *all = &candidate.revisions;
    *all = (struct bb_revisions){bb_arena_alloc(arena, old.len + 1, sizeof(revision)), 0, 0};
    BB_EACH (const struct bb_revision, each, &old)
        if (compare(each->component, revision.component) < 0)
            all->items[all->len++] = *each;
    all->items[all->len++] = revision;
    BB_EACH (const struct bb_revision, each, &old)
        if (compare(each->component, revision.component) > 0)
            all->items[all->len++] = *each;
    all->cap = all->len;
    return candidate;
}

/* The revision at `*place`, after stepping over the one that is left out; NULL at the end. */
static const struct bb_revision *next(const struct bb_revisions *all, size_t *place,
                                      const struct bb_component *except)
{
    if (except && *place < all->len && bb_component_equal(all->items[*place].component, *except))
        ++*place;
    return *place < all->len ? &all->items[(*place)++] : NULL;
}

bool bb_candidate_same_code(const struct bb_candidate *one, const struct bb_candidate *other,
                            const struct bb_component *except)
{
    for (size_t i = 0, k = 0;;) {
        const struct bb_revision *left = next(&one->revisions, &i, except);
        const struct bb_revision *right = next(&other->revisions, &k, except);
        if (!left || !right)
            return left == right;
        if (!bb_revision_equal(left, right))
            return false;
    }
}

bool bb_candidate_same_builds(const struct bb_candidate *one, const struct bb_candidate *other)
{
    for (size_t i = 0; i < one->revisions.len; i++)
        if (one->revisions.items[i].rebuild != other->revisions.items[i].rebuild ||
            one->revisions.items[i].clean_build != other->revisions.items[i].clean_build)
            return false;
    return true;
}

bool bb_candidate_equal(const struct bb_candidate *one, const struct bb_candidate *other)
{
    return one->purpose == other->purpose && one->round.number == other->round.number &&
           bb_candidate_same_code(one, other, NULL) && bb_candidate_same_builds(one, other) &&
           bb_text_equal(one->tests, other->tests) && bb_text_equal(one->runner, other->runner);
}

bool bb_candidate_starts_clean(const struct bb_candidate *candidate)
{
    return candidate->purpose == BB_FOR_PROOF || candidate->round.number;
}

bool bb_candidate_is_mixed(const struct bb_candidate *candidate)
{
    BB_EACH (const struct bb_revision, revision, &candidate->revisions)
        if (revision->mixed)
            return true;
    return false;
}

static const char *revision_name(struct bb_arena *arena, const struct bb_revision *revision)
{
    enum bb_origin from = bb_revision_origin(revision);
    const char *beneath = bb_revision_beneath(revision), *name = revision->component.name;
    if (revision->component.kind >= BB_SUBMODULE)
        return bb_text_format(arena, "%s at %.7s", name ? name : "this project", revision->commit);
    const char *text = NULL;
    if (from == BB_FROM_WHEEL)
        text = bb_text_format(arena, "%s %s", name, revision->version);
    else
        text = bb_text_format(arena, "%s%s%s%.7s",
                              from == BB_FROM_SOURCE  ? ""
                              : from == BB_FROM_FETCH ? "the fetched build of "
                              : revision->clean_build ? "a clean build of "
                                                      : "a build of ",
                              revision->component.kind == BB_PACKAGE ? name : "",
                              revision->component.kind == BB_PACKAGE ? " " : "", beneath);
    if (revision->base)
        text = bb_text_format(arena, "%s with the Python files of %.7s", text, revision->commit);
    struct bb_texts reverted =
        bb_text_split(arena, revision->reverted ? revision->reverted : "", ' ');
    BB_EACH (const char *, commit, &reverted)
        text = bb_text_format(arena, "%s with %.7s reverted", text, *commit);
    if (revision->applied)
        text = bb_text_format(arena, "%s with the patch of %.7s", text, revision->applied);
    if (revision->like)
        text = bb_text_format(arena, "%s under the version of %.7s", text, revision->like);
    return text;
}

const char *bb_candidate_name(struct bb_arena *arena, const struct bb_candidate *candidate)
{
    struct bb_texts names = {0};
    size_t held = 0;
    BB_EACH (const struct bb_revision, revision, &candidate->revisions)
        held += revision->yields;
    BB_EACH (const struct bb_revision, revision, &candidate->revisions)
        if (!revision->yields || held <= PACKAGES_NAMED_MAX)
            BB_PUSH(arena, &names, revision_name(arena, revision));
    if (held > PACKAGES_NAMED_MAX)
        BB_PUSH(arena, &names, bb_text_format(arena, "%zu packages held back", held));
    if (!names.len)
        return "the roll's packages";
    struct bb_texts others = {.items = names.items + 1, .len = names.len - 1};
    return bb_text_format(arena, "%s%s%s", names.items[0], others.len ? " with " : "",
                          bb_texts_join(arena, &others, " and "));
}

#define REVISION_FORMAT "[is?s?s?is?ibs?s?bs?bbIb]"
#define CANDIDATE_FORMAT "[os?s?iii]"

const char *bb_candidate_text(struct bb_arena *arena, const struct bb_candidate *candidate)
{
    json_t *revisions = json_array();
    BB_EACH (const struct bb_revision, r, &candidate->revisions)
        json_array_append_new(
            revisions, json_pack(REVISION_FORMAT, r->component.kind, r->component.name, r->commit,
                                 r->version, r->from, r->base, r->base_from, r->mixed, r->reverted,
                                 r->applied, r->patch_is_overlay, r->like, r->later_siblings,
                                 r->clean_build, (json_int_t)r->rebuild, r->yields));
    return bb_field_dump(arena, json_pack(CANDIDATE_FORMAT, revisions, candidate->tests,
                                          candidate->runner, candidate->purpose,
                                          candidate->round.number, candidate->round.distrust));
}

static const char *text_at(struct bb_arena *arena, const json_t *list, size_t place)
{
    return bb_field_text(arena, json_array_get(list, place), "");
}

static unsigned number_at(const json_t *list, size_t place)
{
    const json_t *value = json_array_get(list, place);
    return json_is_true(value) ? 1 : (unsigned)json_integer_value(value);
}

bool bb_candidate_parse(struct bb_arena *arena, const char *text, struct bb_candidate *candidate)
{
    json_t *all = bb_field_load(text, strlen(text));
    const json_t *revisions = json_array_get(all, 0);
    bool whole = json_is_array(revisions);
    *candidate = (struct bb_candidate){.tests = text_at(arena, all, 1),
                                       .runner = text_at(arena, all, 2),
                                       .purpose = number_at(all, 3),
                                       .round = {number_at(all, 4), number_at(all, 5)}};
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        const json_t *r = json_array_get(revisions, i);
        BB_PUSH(arena, &candidate->revisions,
                (struct bb_revision){.component = {number_at(r, 0), text_at(arena, r, 1)},
                                     .commit = text_at(arena, r, 2),
                                     .version = text_at(arena, r, 3),
                                     .from = number_at(r, 4),
                                     .base = text_at(arena, r, 5),
                                     .base_from = number_at(r, 6),
                                     .mixed = number_at(r, 7),
                                     .reverted = text_at(arena, r, 8),
                                     .applied = text_at(arena, r, 9),
                                     .patch_is_overlay = number_at(r, 10),
                                     .like = text_at(arena, r, 11),
                                     .later_siblings = number_at(r, 12),
                                     .clean_build = number_at(r, 13),
                                     .rebuild = number_at(r, 14),
                                     .yields = number_at(r, 15)});
    }
    json_decref(all);
    return whole;
}
