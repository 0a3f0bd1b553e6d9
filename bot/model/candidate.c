#include "bisectbot/model/candidate.h"

#include "bisectbot/base/text.h"

/* Fields are parted by tabs, which none of them can hold. New ones go at the end. */
enum field {
    COMMIT,
    FROM,
    BASE,
    BASE_FROM,
    MIXED,
    VERSION,
    SIBLINGS,
    DOWNSTREAM,
    TESTS,
    RUNNER,
    LIKE,
    FIELD_COUNT
};

const char *bb_candidate_beneath(const struct bb_candidate *candidate)
{
    return candidate->base ? candidate->base : candidate->commit;
}

const char *bb_candidate_text(struct bb_arena *arena, const struct bb_candidate *candidate)
{
    const char *fields[FIELD_COUNT] = {
        [COMMIT] = candidate->commit,
        [FROM] = bb_origin_name(candidate->from),
        [BASE] = candidate->base,
        [BASE_FROM] = candidate->base ? bb_origin_name(candidate->base_from) : NULL,
        [MIXED] = candidate->mixed ? "mixed" : NULL,
        [VERSION] = candidate->version,
        [SIBLINGS] = candidate->siblings,
        [DOWNSTREAM] = candidate->downstream,
        [TESTS] = candidate->tests,
        [RUNNER] = candidate->runner,
        [LIKE] = candidate->like,
    };
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = fields[i] ? fields[i] : "";
    return bb_texts_join(arena, &(struct bb_texts){.items = fields, .len = FIELD_COUNT}, "\t");
}

static const char *field(const struct bb_texts *fields, enum field which)
{
    return which < fields->len && fields->items[which][0] ? fields->items[which] : NULL;
}

bool bb_candidate_parse(struct bb_arena *arena, const char *text, struct bb_candidate *candidate)
{
    struct bb_texts fields = bb_text_split(arena, text, '\t');
    *candidate = (struct bb_candidate){
        .commit = field(&fields, COMMIT),
        .base = field(&fields, BASE),
        .mixed = field(&fields, MIXED) != NULL,
        .version = field(&fields, VERSION),
        .siblings = field(&fields, SIBLINGS),
        .downstream = field(&fields, DOWNSTREAM),
        .tests = field(&fields, TESTS),
        .runner = field(&fields, RUNNER),
        .like = field(&fields, LIKE),
    };
    return candidate->commit && bb_origin_parse(field(&fields, FROM), &candidate->from) &&
           (!candidate->base || bb_origin_parse(field(&fields, BASE_FROM), &candidate->base_from));
}
