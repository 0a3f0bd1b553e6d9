#include "bisectbot/app/note_keys.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/github/thread.h"
#include "bisectbot/os/process.h"

enum {
    KEY_DIGITS = 16
};

static const char *finish(struct bb_arena *arena, const char *name, struct bb_digest *digest)
{
    return bb_note_key(arena, name,
                       bb_text_slice(arena, bb_digest_finish(digest, arena), KEY_DIGITS));
}

const char *bb_key_of_parts(struct bb_arena *arena, const char *name, const struct bb_texts *parts)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, parts);
    return finish(arena, name, digest);
}

static const char *first_signature(const struct bb_report *report)
{
    return report->findings.len ? report->findings.items[0].failure.signature : NULL;
}

const char *bb_key_of_job(struct bb_arena *arena, const struct bb_report *report)
{
    return report->job ? bb_note_key(arena, "job", report->job) : NULL;
}

const char *bb_key_of_range(struct bb_arena *arena, const struct bb_report *report)
{
    return bb_key_of_parts(arena, "range",
                           &BB_TEXTS(report->good.commit, report->good.version, report->bad.commit,
                                     report->bad.version, report->find_fix ? "fix" : "break",
                                     first_signature(report)));
}

const char *bb_key_of_failure(struct bb_arena *arena, const struct bb_report *report)
{
    const char *signature = first_signature(report);
    return signature ? bb_key_of_parts(arena, "failure", &BB_TEXTS(signature)) : NULL;
}

const char *bb_key_of_findings(struct bb_arena *arena, const struct bb_report *report)
{
    if (!report->findings.len)
        return NULL;
    struct bb_digest *digest = bb_digest_new();
    BB_EACH (const struct bb_finding, finding, &report->findings) {
        bb_digest_field(digest, bb_cause_name(finding->cause));
        bb_digest_field(digest, finding->culprit.commit);
        /* With no culprit to tell two findings apart, the failure and the range have to. */
        if (!finding->culprit.commit)
            bb_digest_field(digest, finding->failure.signature);
        if (finding->candidates.len)
            bb_digest_field(digest, finding->candidates.items[0].commit);
    }
    return finish(arena, "findings", digest);
}

struct bb_texts bb_keys_of_report(struct bb_arena *arena, const struct bb_report *report)
{
    const char *const all[] = {bb_key_of_job(arena, report), bb_key_of_range(arena, report),
                               bb_key_of_failure(arena, report), bb_key_of_findings(arena, report)};
    struct bb_texts keys = {0};
    for (size_t i = 0; i < BB_COUNT(all); i++)
        if (all[i])
            bb_texts_add(arena, &keys, all[i]);
    return keys;
}
