#include "bisectbot/base/regex.h"
#include "bisectbot/report/escape.h"

#include <string.h>

enum {
    /* Hiding a shorter value would garble ordinary words. */
    SECRET_MIN = 8
};

/* What a pattern matches is hidden; \K keeps what comes before it. A pattern is compiled only for
 * text that holds its trigger, in any case. */
static const struct {
    const char *trigger, *pattern;
} shapes[] = {
    {"PRIVATE KEY", "(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
                    ".*?(?:-----END [A-Z ]{0,50}-----|\\z)"},
    {"ghp_", "ghp_\\w{20,}"},
    {"gho_", "gho_\\w{20,}"},
    {"ghu_", "ghu_\\w{20,}"},
    {"ghs_", "ghs_\\w{20,}(?:[.-][\\w-]+)*"},
    {"ghr_", "ghr_\\w{20,}"},
    {"github_pat_", "github_pat_\\w{20,}"},
    {"glpat-", "glpat-[\\w-]{20,}"},
    {"xox", "xox[a-z]-[\\w-]{10,}"},
    {"AKIA", "\\bAKIA[A-Z0-9]{16}\\b"},
    {"ASIA", "\\bASIA[A-Z0-9]{16}\\b"},
    {"AIza", "\\bAIza[\\w-]{35}"},
    {"hf_", "\\bhf_[A-Za-z0-9]{30,}\\b"},
    {"npm_", "\\bnpm_[A-Za-z0-9]{36}\\b"},
    {"pypi-", "\\bpypi-Ag[\\w-]{30,}"},
    {"sk-", "\\bsk-[\\w-]{32,}"},
    {"eyJ", "\\beyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]{8,}"},
    {"authorization", "(?i)authorization[\"']?: *[\"']?(?:basic|bearer|token) +\\K[^\\s\"']+"},
    {"bearer ", "(?i)\\bbearer \\K[\\w.~+/=-]{20,}"},
    {"://", "://(?!git@)\\K[^\\s/?#\"'<>]+(?=@)"},
    {"://", "(?i)[?&](?:[\\w-]{0,30}(?:token|signature|credential|password|secret)|sig|jwt|"
            "api_?key)=\\K[^\\s&\"'<>]+"},
    {"=", "(?<![A-Z])(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)=[\"']?\\K[^\\s\"'$]{8,}"},
};

static const char *hide_matches(struct bb_arena *arena, const char *text, const char *pattern)
{
    struct bb_regex *regex = bb_regex_must(pattern);
    const char *hidden = bb_regex_replace(arena, regex, text, "***");
    bb_regex_free(regex);
    return hidden;
}

const char *bb_redact_values(struct bb_arena *arena, const char *text,
                             const struct bb_texts *secrets)
{
    for (size_t i = 0; secrets && i < secrets->len; i++)
        if (secrets->items[i] && strlen(secrets->items[i]) >= SECRET_MIN)
            text = bb_text_replace(arena, text, secrets->items[i], "***");
    return text;
}

const char *bb_redact(struct bb_arena *arena, const char *text, const struct bb_texts *secrets)
{
    text = bb_redact_values(arena, text ? text : "", secrets);
    for (size_t i = 0; i < BB_COUNT(shapes); i++)
        if (strcasestr(text, shapes[i].trigger))
            text = hide_matches(arena, text, shapes[i].pattern);
    return bb_text_utf8(arena, text, strlen(text));
}
