#include "bisectbot/protocol/message.h"

#include "codec.h"

#include "bisectbot/os/file.h"

#include <assert.h>
#include <string.h>

#define TEXT(type, member) BB_CODEC_FIELD(type, member, BB_CODEC_TEXT)
#define TEXT_IF(type, member, check) BB_CODEC_FIELD(type, member, BB_CODEC_TEXT, .valid = (check))
#define NEEDED(type, member, check)                                                                \
    BB_CODEC_FIELD(type, member, BB_CODEC_TEXT, .valid = (check), .required = true)
#define TEXTS(type, member) BB_CODEC_FIELD(type, member, BB_CODEC_TEXTS)
#define BOOL(type, member) BB_CODEC_FIELD(type, member, BB_CODEC_BOOL)
#define INT(type, member, last) BB_CODEC_FIELD(type, member, BB_CODEC_INT, .max = (last))
#define DURATION(type, member) BB_CODEC_FIELD(type, member, BB_CODEC_COUNT, .max = INT64_MAX / 2)
#define REAL(type, member) BB_CODEC_FIELD(type, member, BB_CODEC_REAL)
#define CHARS(member) BB_CODEC_FIELD(bb_error, member, BB_CODEC_CHARS, .max = BB_ERROR_TEXT_MAX)
#define STRUCT(type, member, table) BB_CODEC_FIELD(type, member, BB_CODEC_STRUCT, .fields = (table))
#define VEC(type, member, item, table)                                                             \
    BB_CODEC_FIELD(type, member, BB_CODEC_VEC, .max = sizeof(struct item), .fields = (table))

static bool is_sha256(const char *text)
{
    return bb_text_is_hex(text, 64, 64);
}

static bool is_commit(const char *text)
{
    return bb_text_is_hex(text, 40, 40);
}

static bool is_name(const char *text)
{
    return bb_path_is_inside(text) && !strchr(text, '/');
}

static const struct bb_codec_field artifact_fields[] = {
    NEEDED(bb_artifact, name, bb_path_is_inside),
    NEEDED(bb_artifact, sha256, is_sha256),
    BOOL(bb_artifact, executable),
    {0},
};

static const struct bb_codec_field source_fields[] = {
    TEXT(bb_source, git_dir),
    TEXT_IF(bb_source, commit, is_commit),
    TEXT(bb_source, url),
    {0},
};

static const struct bb_codec_field edit_fields[] = {
    NEEDED(bb_tree_edit, path, bb_path_is_inside),
    BB_CODEC_FIELD(bb_tree_edit, data, BB_CODEC_BYTES),
    {0},
};

static const struct bb_codec_field request_fields[] = {
    INT(bb_request, kind, BB_REQUEST_TEST),
    TEXT(bb_request, commit),
    TEXT(bb_request, version),
    BOOL(bb_request, clean),
    STRUCT(bb_request, upstream, source_fields),
    VEC(bb_request, artifacts, bb_artifact, artifact_fields),
    VEC(bb_request, siblings, bb_artifact, artifact_fields),
    VEC(bb_request, overlays, bb_artifact, artifact_fields),
    TEXT_IF(bb_request, build.sibling, is_name),
    TEXT(bb_request, build.script),
    TEXTS(bb_request, build.keep),
    DURATION(bb_request, build.timeout_ms),
    BOOL(bb_request, build.fetch),
    TEXT(bb_request, build.key),
    STRUCT(bb_request, test.downstream, source_fields),
    VEC(bb_request, test.edits, bb_tree_edit, edit_fields),
    TEXTS(bb_request, test.patches),
    TEXT_IF(bb_request, test.submodule, bb_path_is_inside),
    TEXTS(bb_request, test.tests),
    TEXTS(bb_request, test.pins),
    TEXT(bb_request, test.job),
    BOOL(bb_request, test.build_source),
    BOOL(bb_request, test.clean_build),
    BOOL(bb_request, test.collect_changes),
    TEXT(bb_request, dispatch.key),
    INT(bb_request, dispatch.named, BB_NAMED_BY_COMMIT),
    BOOL(bb_request, dispatch.fresh),
    BOOL(bb_request, test.shell),
    TEXTS(bb_request, test.terminal),
    BOOL(bb_request, test.trace),
    {0},
};

static const struct bb_codec_field result_fields[] = {
    INT(bb_result, step, BB_STEP_RUN),
    INT(bb_result, ending, BB_ENDED_UNTESTABLE),
    INT(bb_result, exit_code, 255),
    INT(bb_result, signal, 127),
    NEEDED(bb_result, output, is_sha256),
    REAL(bb_result, seconds),
    REAL(bb_result, run_seconds),
    BOOL(bb_result, built),
    REAL(bb_result, build_seconds),
    VEC(bb_result, products, bb_artifact, artifact_fields),
    BOOL(bb_result, shared_home),
    TEXT_IF(bb_result, changes, is_sha256),
    TEXT_IF(bb_result, head, is_commit),
    TEXT_IF(bb_result, trace, is_sha256),
    {0},
};

static const struct bb_codec_field config_fields[] = {
    TEXTS(bb_config, upstream.submodules.skip),
    TEXTS(bb_config, upstream.submodules.mirrors),
    TEXT(bb_config, wheels.package),
    TEXTS(bb_config, wheels.indexes),
    TEXT(bb_config, build.run),
    TEXT(bb_config, build.fetch),
    DURATION(bb_config, build.timeout_ms),
    TEXTS(bb_config, build.keep),
    TEXT(bb_config, test.python),
    TEXTS(bb_config, test.requirements),
    TEXT(bb_config, test.prepare),
    TEXT(bb_config, test.setup),
    TEXT(bb_config, test.run),
    DURATION(bb_config, test.setup_timeout_ms),
    DURATION(bb_config, test.timeout_ms),
    TEXT_IF(bb_config, test.path, bb_path_is_inside),
    TEXTS(bb_config, test.keep),
    TEXT(bb_config, roll.update),
    TEXTS(bb_config, steps.env),
    TEXTS(bb_config, steps.pass_env),
    INT(bb_config, steps.sandbox, BB_SANDBOX_OFF),
    TEXTS(bb_config, steps.writable),
    TEXTS(bb_config, steps.readable),
    TEXT(bb_config, steps.image),
    TEXT(bb_config, steps.image_id),
    TEXT(bb_config, steps.engine),
    TEXTS(bb_config, steps.engine_args),
    {0},
};

static const struct bb_codec_field runner_fields[] = {
    INT(bb_runner_config, kind, BB_RUNNER_WORKFLOW),
    BB_CODEC_FIELD(bb_runner_config, slots, BB_CODEC_SIZE),
    TEXT(bb_runner_config, address),
    TEXT(bb_runner_config, key),
    TEXT(bb_runner_config, known_hosts),
    TEXT(bb_runner_config, partition),
    TEXTS(bb_runner_config, args),
    TEXT(bb_runner_config, workflow.file),
    TEXT(bb_runner_config, workflow.repo),
    TEXT(bb_runner_config, workflow.ref),
    TEXTS(bb_runner_config, workflow.inputs),
    TEXTS(bb_runner_config, workflow.jobs),
    TEXT(bb_runner_config, program),
    TEXT(bb_runner_config, dir),
    DURATION(bb_runner_config, silence_ms),
    {0},
};

static const struct bb_codec_field setup_fields[] = {
    STRUCT(bb_setup, config, config_fields),
    STRUCT(bb_setup, runner, runner_fields),
    NEEDED(bb_setup, project, is_name),
    TEXT(bb_setup, state_dir),
    TEXT(bb_setup, bot_dir),
    TEXTS(bb_setup, hidden),
    BB_CODEC_FIELD(bb_setup, slot, BB_CODEC_SIZE),
    {0},
};

static const struct bb_codec_field check_fields[] = {
    TEXT(bb_runner_check, git),         TEXT(bb_runner_check, python),
    TEXT(bb_runner_check, installer),   BOOL(bb_runner_check, sandboxed),
    TEXT(bb_runner_check, no_sandbox),  TEXT_IF(bb_runner_check, image, is_sha256),
    TEXT(bb_runner_check, interpreter), {0},
};

static_assert(BB_ERROR_CAUSES_MAX == 4, "error_fields lists each cause");

static const struct bb_codec_field error_fields[] = {
    INT(bb_error, kind, BB_ERROR_CANCELLED),
    CHARS(message),
    CHARS(causes[0]),
    CHARS(causes[1]),
    CHARS(causes[2]),
    CHARS(causes[3]),
    BB_CODEC_FIELD(bb_error, cause_count, BB_CODEC_SIZE, .max = BB_ERROR_CAUSES_MAX),
    CHARS(hint),
    {0},
};

static const struct bb_codec_field note_fields[] = {
    INT(bb_worker_note, kind, BB_EVENT_WARNING),
    NEEDED(bb_worker_note, text, NULL),
    {0},
};

static const struct bb_codec_field want_fields[] = {
    NEEDED(bb_source_want, commit, is_commit),
    BB_CODEC_FIELD(bb_source_want, haves, BB_CODEC_TEXTS, .valid = is_commit),
    {0},
};

static const struct bb_codec_field refs_fields[] = {
    NEEDED(bb_source_refs, tags, NULL),
    NEEDED(bb_source_refs, shallow, NULL),
    {0},
};

static const struct schema {
    enum bb_frame_type type;
    const struct bb_codec_field *fields;
    size_t size;
} schemas[] = {
    {BB_FRAME_SETUP, setup_fields, sizeof(struct bb_setup)},
    {BB_FRAME_REQUEST, request_fields, sizeof(struct bb_request)},
    {BB_FRAME_RESULT, result_fields, sizeof(struct bb_result)},
    {BB_FRAME_CHECKED, check_fields, sizeof(struct bb_runner_check)},
    {BB_FRAME_ERROR, error_fields, sizeof(struct bb_error)},
    {BB_FRAME_BROKEN, error_fields, sizeof(struct bb_error)},
    {BB_FRAME_NOTE, note_fields, sizeof(struct bb_worker_note)},
    {BB_FRAME_WANT_SOURCE, want_fields, sizeof(struct bb_source_want)},
    {BB_FRAME_SOURCE, refs_fields, sizeof(struct bb_source_refs)},
};

static const struct schema *schema_of(enum bb_frame_type type)
{
    size_t i = 0;
    while (i + 1 < BB_COUNT(schemas) && schemas[i].type != type)
        i++;
    assert(schemas[i].type == type);
    return &schemas[i];
}

const char *bb_message_encode(struct bb_arena *arena, enum bb_frame_type type, const void *message)
{
    return bb_codec_encode(arena, schema_of(type)->fields, message);
}

int bb_message_decode(struct bb_arena *arena, enum bb_frame_type type,
                      const struct bb_wire_frame *frame, void *message, struct bb_error *err)
{
    const struct schema *schema = schema_of(type);
    memset(message, 0, schema->size);
    if (frame->type != type)
        return bb_fail(err, "a worker's message of type %c came where %c was due",
                       (char)frame->type, (char)type);
    return bb_codec_decode(arena, schema->fields, frame->data, frame->len, message, err);
}

int bb_message_take_error(const struct bb_wire_frame *frame, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_error theirs;
    if (bb_message_decode(&arena, frame->type, frame, &theirs, err) == 0)
        *err = theirs;
    bb_arena_release(&arena);
    return -1;
}
