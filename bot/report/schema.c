/* The fields of the report's JSON. They are a public contract: add to them, and rename nothing. */
#include "fields.h"
#include "json.h"
#include "page.h"

#include "bisectbot/base/json.h"

/* Each table defines RECORD as the struct that it describes. */
#define FIELD(key, member, ...)                                                                    \
    {                                                                                              \
        .name = key, .offset = offsetof(RECORD, member), .type = __VA_ARGS__                       \
    }
#define TEXT(member) FIELD(#member, member, BB_FIELD_TEXT)
#define BOOL(member) FIELD(#member, member, BB_FIELD_BOOL)
#define OPTIONAL(member, type) FIELD(#member, member, type, .optional = true)
#define NAME(member, function, last)                                                               \
    FIELD(#member, member, BB_FIELD_NAME, .name_of = function, .last_value = last)
#define LIST(key, member, item, table)                                                             \
    FIELD(key, member, BB_FIELD_LIST, .fields = table, .item_size = sizeof(struct item))
#define CHANGE_AT(member)                                                                          \
    FIELD("commit", member.commit, BB_FIELD_TEXT),                                                 \
        FIELD("subject", member.subject, BB_FIELD_TEXT),                                           \
        FIELD("author", member.author, BB_FIELD_TEXT),                                             \
        FIELD("pr", member.pr, BB_FIELD_INT, .optional = true),                                    \
        FIELD("repo", member.repo, BB_FIELD_TEXT)
#define COST_AT(member)                                                                            \
    FIELD("builds", member.builds, BB_FIELD_SIZE),                                                 \
        FIELD("downloads", member.downloads, BB_FIELD_SIZE),                                       \
        FIELD("test_runs", member.test_runs, BB_FIELD_SIZE),                                       \
        FIELD("seconds", member.seconds, BB_FIELD_REAL)

static const char *kind_name(unsigned value)
{
    return bb_failure_kind_name((enum bb_failure_kind)value);
}

static const char *cause_name(unsigned value)
{
    return bb_cause_name((enum bb_cause)value);
}

static const char *status_name(unsigned value)
{
    return bb_status_name((enum bb_status)value);
}

static const char *proof_name(unsigned value)
{
    return bb_proof_name((enum bb_proof)value);
}

static const char *method_name(unsigned value)
{
    return bb_method_name((enum bb_method)value);
}

static const char *origin_name(unsigned value)
{
    return bb_origin_name((enum bb_origin)value);
}

static const char *outcome_name(unsigned value)
{
    return value == BB_OUTCOME_PRESENT  ? "present"
           : value == BB_OUTCOME_ABSENT ? "absent"
                                        : "unknown";
}

#define RECORD struct bb_frame
static const struct bb_field frame_fields[] = {
    TEXT(path), TEXT(function), OPTIONAL(line, BB_FIELD_SIZE), TEXT(code), {0},
};
#undef RECORD

#define RECORD struct bb_failure
static const struct bb_field failure_fields[] = {
    NAME(kind, kind_name, BB_KIND_INFRA),
    TEXT(summary),
    TEXT(excerpt),
    TEXT(signature),
    FIELD("tests", tests, BB_FIELD_TEXTS),
    FIELD("clues", clues, BB_FIELD_TEXTS),
    TEXT(note),
    OPTIONAL(first_line, BB_FIELD_SIZE),
    OPTIONAL(last_line, BB_FIELD_SIZE),
    BOOL(in_baseline),
    BOOL(unidentified),
    LIST("frames", frames, bb_frame, frame_fields),
    {0},
};
#undef RECORD

#define RECORD struct bb_change
static const struct bb_field change_fields[] = {
    TEXT(commit), TEXT(subject), TEXT(author), OPTIONAL(pr, BB_FIELD_INT), TEXT(repo), {0},
};
#undef RECORD

#define RECORD struct bb_companion
static const struct bb_field companion_fields[] = {
    CHANGE_AT(change), TEXT(evidence), BOOL(open), {0}};
#undef RECORD

#define RECORD struct bb_suspect
static const struct bb_field suspect_fields[] = {
    CHANGE_AT(change), FIELD("score", score, BB_FIELD_REAL), TEXT(why), TEXT(lines), {0},
};
#undef RECORD

#define RECORD struct bb_mark
static const struct bb_field mark_fields[] = {
    TEXT(commit), TEXT(version), NAME(outcome, outcome_name, BB_OUTCOME_ABSENT), BOOL(culprit), {0},
};
#undef RECORD

#define RECORD struct bb_finding
static const struct bb_field fix_fields[] = {
    CHANGE_AT(fixed_by),
    FIELD("tested", fix_tested, BB_FIELD_BOOL),
    FIELD("version", fix_version, BB_FIELD_TEXT),
    {0},
};

static const struct bb_field finding_fields[] = {
    NAME(cause, cause_name, BB_CAUSE_UNDECIDED),
    BOOL(open),
    TEXT(package),
    FIELD("together_with", together_with, BB_FIELD_TEXTS),
    FIELD("failure", failure, BB_FIELD_RECORD, .fields = failure_fields),
    LIST("also", also, bb_failure, failure_fields),
    FIELD("culprit", culprit, BB_FIELD_RECORD, .fields = change_fields, .optional = true),
    LIST("candidate_changes", candidates, bb_change, change_fields),
    FIELD("merged_by", merged_by, BB_FIELD_RECORD, .fields = change_fields, .optional = true),
    LIST("reverts", reverts, bb_change, change_fields),
    {.name = "fixed_by", .type = BB_FIELD_RECORD, .fields = fix_fields, .optional = true},
    LIST("companions", companions, bb_companion, companion_fields),
    TEXT(last_good_version),
    TEXT(first_bad_version),
    OPTIONAL(confidence, BB_FIELD_REAL),
    BOOL(flaky),
    OPTIONAL(failure_rate, BB_FIELD_REAL),
    NAME(proof, proof_name, BB_PROOF_DOES_NOT_APPLY),
    NAME(method, method_name, BB_METHOD_VERSION),
    FIELD("fixed_in", fix_version, BB_FIELD_TEXT),
    TEXT(failing_trial),
    TEXT(passing_trial),
    TEXT(failing_ref),
    TEXT(passing_ref),
    TEXT(evidence),
    TEXT(advice),
    TEXT(diff_lines),
    LIST("timeline", timeline, bb_mark, mark_fields),
    {0},
};
#undef RECORD

#define RECORD struct bb_end
static const struct bb_field end_fields[] = {TEXT(commit), TEXT(version), TEXT(source), {0}};
#undef RECORD

#define RECORD struct bb_trial_row
static const struct bb_field trial_fields[] = {
    TEXT(id),
    TEXT(candidate),
    TEXT(reason),
    TEXT(commit),
    TEXT(version),
    NAME(from, origin_name, BB_FROM_FETCH),
    TEXT(outcome),
    FIELD("seconds", seconds, BB_FIELD_REAL),
    BOOL(hint),
    BOOL(clean),
    TEXT(downstream),
    TEXT(runner),
    {0},
};
#undef RECORD

#define RECORD struct bb_drift
static const struct bb_field drift_fields[] = {TEXT(name), TEXT(before), TEXT(after), {0}};
#undef RECORD

#define RECORD struct bb_report
static const struct bb_field cost_fields[] = {COST_AT(cost), {0}};
static const struct bb_field expected_fields[] = {COST_AT(expected), {0}};

static const struct bb_field report_fields[] = {
    TEXT(job),
    NAME(status, status_name, BB_STATUS_PLANNED),
    BOOL(find_fix),
    TEXT(package),
    TEXT(upstream),
    FIELD("good", good, BB_FIELD_RECORD, .fields = end_fields),
    FIELD("bad", bad, BB_FIELD_RECORD, .fields = end_fields),
    FIELD("commits", commits, BB_FIELD_SIZE),
    FIELD("wheels", wheels, BB_FIELD_SIZE),
    LIST("findings", findings, bb_finding, finding_fields),
    LIST("suspects", suspects, bb_suspect, suspect_fields),
    LIST("trials", trials, bb_trial_row, trial_fields),
    {.name = "cost", .type = BB_FIELD_RECORD, .fields = cost_fields},
    {.name = "expected", .type = BB_FIELD_RECORD, .fields = expected_fields},
    TEXT(newest_passing),
    LIST("drifted", drifted, bb_drift, drift_fields),
    LIST("other_pins", other_pins, bb_drift, drift_fields),
    LIST("moved", moved, bb_drift, drift_fields),
    FIELD("notes", notes, BB_FIELD_TEXTS),
    TEXT(reproduce),
    {0},
};
#undef RECORD

json_t *bb_json_failure(const struct bb_failure *failure)
{
    return bb_fields_write(failure_fields, failure);
}

json_t *bb_json_drift(const struct bb_drift *drift)
{
    return bb_fields_write(drift_fields, drift);
}

json_t *bb_json_change(const struct bb_change *change)
{
    return change->commit || change->pr ? bb_fields_write(change_fields, change) : json_null();
}

json_t *bb_json_companion(const struct bb_companion *companion)
{
    return bb_fields_write(companion_fields, companion);
}

/* What a reader needs most is there without a walk through `also` or `candidate_changes`. */
static void add_derived(struct bb_arena *arena, json_t *object, const struct bb_finding *finding)
{
    struct bb_texts tests = bb_finding_tests(arena, finding), commits = {0};
    BB_EACH (const struct bb_change, change, &finding->candidates)
        BB_PUSH(arena, &commits, change->commit);
    json_object_set_new(json_object_get(object, "failure"), "tests", bb_json_texts(&tests));
    json_object_set_new(object, "candidates", bb_json_texts(&commits));
    if (finding->grounds.len)
        json_object_set_new(object, "evidence",
                            bb_json_text(bb_statements_text(arena, &finding->grounds)));
    json_object_set_new(object, "advice", bb_json_text(bb_finding_advice(arena, finding)));

    json_t *actions = json_array(),
           *inner = finding->inner ? bb_fields_write(finding_fields, finding->inner) : json_null();
    BB_EACH (const struct bb_statement, action, &finding->actions)
        json_array_append_new(actions, json_pack("{ssso}", "action", bb_statement_name(action),
                                                 "arguments", bb_json_texts(&action->args)));
    json_object_set_new(object, "actions", actions);
    if (finding->inner)
        add_derived(arena, inner, finding->inner);
    json_object_set_new(object, "inner", inner);
}

/* Advice is read back as data, so that it can be worded for another audience. */
static const char *read_derived(struct bb_arena *arena, const json_t *object,
                                struct bb_finding *finding)
{
    const json_t *actions = bb_field(object, "actions"), *inner = bb_field(object, "inner");
    for (size_t i = 0; i < json_array_size(actions); i++) {
        struct bb_statement action = {
            .args = bb_field_texts(arena, json_array_get(actions, i), "arguments")};
        for (; action.what < BB_SAYS_COUNT; action.what++)
            if (bb_statement_name(&action) &&
                bb_field_is(json_array_get(actions, i), "action", bb_statement_name(&action)))
                BB_PUSH(arena, &finding->actions, action);
    }
    /* A later release may know advice that this one does not. Its words then serve. */
    if (finding->actions.len != json_array_size(actions))
        finding->actions.len = 0;
    if (!json_is_object(inner))
        return NULL;
    finding->inner = BB_NEW(arena, struct bb_finding);
    return bb_fields_read(arena, finding_fields, inner, finding->inner);
}

const char *bb_report_json(struct bb_arena *arena, const struct bb_report *report)
{
    json_t *root = json_pack("{si}", "schema", BB_REPORT_SCHEMA);
    json_object_update_new(root, bb_fields_write(report_fields, report));
    for (size_t i = 0; i < report->findings.len; i++)
        add_derived(arena, json_array_get(json_object_get(root, "findings"), i),
                    &report->findings.items[i]);
    if (report->status != BB_STATUS_PLANNED && report->status != BB_STATUS_RUNNING)
        json_object_set_new(root, "expected", json_null());
    return bb_json_finish(arena, root);
}

int bb_report_parse(struct bb_arena *arena, const char *json, size_t len, struct bb_report *report,
                    struct bb_error *err)
{
    json_error_t problem;
    *report = (struct bb_report){0};
    json_t *root = json_loadb(json, len, 0, &problem);
    if (!root)
        return bb_fail(err, "the report is not JSON: %s", problem.text);
    json_int_t schema = json_integer_value(json_object_get(root, "schema"));
    const char *wrong =
        schema == BB_REPORT_SCHEMA ? bb_fields_read(arena, report_fields, root, report) : "schema";
    for (size_t i = 0; !wrong && i < report->findings.len; i++)
        wrong = read_derived(arena, json_array_get(json_object_get(root, "findings"), i),
                             &report->findings.items[i]);
    json_decref(root);
    if (schema > BB_REPORT_SCHEMA) {
        bb_error_set(err, BB_ERROR_FAULT, "the report was written by a newer bisectbot");
        return bb_error_hint(err, "upgrade to read it");
    }
    return wrong ? bb_fail(err, "the report's field '%s' has a wrong value", wrong) : 0;
}
