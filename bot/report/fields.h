/* The report's JSON as tables of fields, which both writing and reading follow. */
#pragma once

#include "bisectbot/base/memory.h"

#include <jansson.h>

enum bb_field_type {
    BB_FIELD_TEXT,
    BB_FIELD_TEXTS,
    BB_FIELD_BOOL,
    BB_FIELD_SIZE,
    BB_FIELD_INT,
    BB_FIELD_REAL,
    BB_FIELD_NAME, /* an enum, by its name */
    BB_FIELD_RECORD,
    BB_FIELD_LIST, /* a BB_VEC of records */
};

struct bb_field {
    const char *name;
    size_t offset;
    enum bb_field_type type;
    /* Null stands for a number that is 0, or a record with no commit and no pull request. */
    bool optional;
    const struct bb_field *fields; /* of a record; ended by {0} */
    size_t item_size;
    const char *(*name_of)(unsigned value);
    unsigned last_value;
};

json_t *bb_fields_write(const struct bb_field *fields, const void *record);
/* Skips fields that are missing or unknown, so that each release reads the others' reports.
 * Returns the name of a field whose value is of the wrong type, or NULL. */
const char *bb_fields_read(struct bb_arena *arena, const struct bb_field *fields,
                           const json_t *object, void *record);
