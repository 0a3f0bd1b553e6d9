#include "survey.h"

#include "bisectbot/base/regex.h"
#include "survey_files.h"

#include <string.h>

#define PIP_WHEEL "python -m pip wheel --no-deps -w \"$BISECT_OUT\" ."

/* Of equally good pins, the first here wins. */
static const struct bb_known_upstream known[] = {
    {"https://github.com/pytorch/pytorch", "torch", "torchvision torchaudio",
     "docs/** test/** benchmarks/** .github/** .ci/** *.md", .example = "config/pytorch.yml",
     .env = "{USE_CUDA: '0', BUILD_TEST: '0'}"},
    {"https://github.com/jax-ml/jax", "jax", "jaxlib", "docs/** tests/** .github/** *.md",
     "jax/**/*.py", .build = PIP_WHEEL},
    {"https://github.com/triton-lang/triton", "triton", .ignore = "docs/** test/** .github/** *.md",
     .build = PIP_WHEEL},
    {"https://github.com/iree-org/iree", "iree-base-compiler", "iree-base-runtime",
     .ignore = "docs/** .github/** *.md"},
    {"https://github.com/numpy/numpy", "numpy", .ignore = "doc/** .github/** *.md",
     .overlay = "numpy/**/*.py", .build = PIP_WHEEL},
    {"https://github.com/scipy/scipy", "scipy", .ignore = "doc/** .github/** *.md",
     .overlay = "scipy/**/*.py", .build = PIP_WHEEL},
    {"https://github.com/openxla/xla", .ignore = "docs/** .github/** *.md"},
    {"https://github.com/llvm/llvm-project", .ignore = "*/docs/** */test/** .github/** *.md"},
};

/* How surely a pin is one that its project rolls. */
enum {
    SCORE_RELEASE = 1,
    SCORE_SUBMODULE = 3,
    SCORE_MOVING = 5,    /* a commit or a nightly */
    SCORE_DEDICATED = 10 /* more, in a file that is named after the upstream */
};

enum {
    INDEXES_MAX = 1000
};

struct found_pin {
    const char *path;
    struct bb_pin_values values;
    int score;
};

struct guess {
    struct bb_known_upstream upstream;
    struct bb_pin_query query;
    BB_VEC(struct found_pin) pins;
    int score;
};

static const char *project_of(struct bb_arena *arena, const char *url)
{
    const char *name = url ? bb_regex_capture(arena, "([\\w.-]+?)(?:/?\\.git)?/*$", url) : NULL;
    return name ? bb_text_lower(arena, name) : NULL;
}

static bool has_word(struct bb_arena *arena, const char *path, const char *word)
{
    if (!word)
        return false;
    const char *lower = bb_text_lower(arena, path);
    for (const char *at = strstr(lower, word); at && *word; at = strstr(at + 1, word))
        if ((at == lower || strchr("/._-", at[-1])) && strchr("/._-", at[strlen(word)]))
            return true;
    return false;
}

/* By its own name or, for a file such as xla/revision.bzl, by its folder's. */
static bool is_dedicated(struct bb_arena *arena, const struct bb_pin_query *query, const char *path)
{
    const char *name = bb_regex_capture(arena, "[^/]*/revision\\.\\w+$|[^/]*$", path);
    bool named = has_word(arena, name, query->package) || has_word(arena, name, query->project) ||
                 (query->project &&
                  has_word(arena, name, bb_text_replace(arena, query->project, "-project", "")));
    BB_EACH (const char *, sibling, &query->siblings)
        named |= has_word(arena, name, *sibling);
    return named;
}

static bool is_nightly(struct bb_arena *arena, const char *version)
{
    return version && bb_regex_capture(arena, "\\.dev\\d|rc\\d{8}", version);
}

static int score_file(struct bb_arena *arena, const struct bb_pin_query *query,
                      const struct bb_survey_file *file, struct bb_pin_values *values)
{
    *values = (struct bb_pin_values){.commit = file->gitlink};
    if (file->gitlink)
        return query->project && bb_text_equal(project_of(arena, file->url), query->project)
                   ? SCORE_SUBMODULE
                   : 0;
    bool dedicated = is_dedicated(arena, query, file->path);
    const char *stem = query->package ? query->package : query->project;
    /* This also keeps out files of one word, such as version.txt, which fit any upstream. */
    bool named = strcasestr(file->bytes.data, bb_text_slice(arena, stem, strcspn(stem, "-_."))) ||
                 (file->bytes.len > 128 && memchr(file->bytes.data, '\0', file->bytes.len));
    struct bb_error unreadable;
    if (!file->may_pin || (!dedicated && !named) ||
        bb_pin_parse(arena, query, file->path, &file->bytes, values, &unreadable) < 0 ||
        !bb_pin_found(values) || values->conflicts.len || (values->ref && !dedicated))
        return 0;
    bool moving = values->commit || is_nightly(arena, values->version);
    return (dedicated ? SCORE_DEDICATED : 0) + (moving ? SCORE_MOVING : SCORE_RELEASE);
}

static bool pins_upstream(const struct bb_pin_values *values)
{
    return values->commit || values->version || values->ref;
}

static struct guess make_guess(struct bb_arena *arena, const struct bb_survey_files *files,
                               struct bb_known_upstream upstream)
{
    struct guess guess = {
        .upstream = upstream,
        .query = {.package = upstream.package,
                  .project = project_of(arena, upstream.repo),
                  .siblings =
                      bb_text_split(arena, upstream.siblings ? upstream.siblings : "", ' ')},
    };
    if (!guess.query.package && !guess.query.project)
        return guess;
    BB_EACH (const struct bb_survey_file, file, files) {
        struct found_pin pin = {.path = file->path};
        pin.score = score_file(arena, &guess.query, file, &pin.values);
        if (pin.score)
            BB_PUSH(arena, &guess.pins, pin);
        if (pins_upstream(&pin.values))
            guess.score = BB_MAX(guess.score, pin.score);
        /* A submodule may be of a fork. */
        if (pin.score && file->gitlink && guess.score == pin.score)
            guess.upstream.repo = file->url;
    }
    return guess;
}

/* What the options say, with what is known of that upstream. */
static struct bb_known_upstream asked_for(struct bb_arena *arena,
                                          const struct bb_init_options *options)
{
    const char *project = project_of(arena, options->upstream);
    struct bb_known_upstream upstream = {.package = options->package,
                                         .build = options->package ? PIP_WHEEL : NULL};
    for (size_t i = 0; i < BB_COUNT(known); i++)
        if (options->package ? bb_text_equal(options->package, known[i].package)
                             : bb_text_equal(project, project_of(arena, known[i].repo)))
            upstream = known[i];
    if (options->upstream)
        upstream.repo = options->upstream;
    return upstream;
}

static struct guess best_guess(struct bb_arena *arena, const struct bb_survey_files *files)
{
    struct guess best = {0};
    for (size_t i = 0; i < BB_COUNT(known); i++) {
        struct guess guess = make_guess(arena, files, known[i]);
        if (guess.score > best.score)
            best = guess;
    }
    const struct bb_survey_file *only = NULL;
    size_t submodules = 0;
    BB_EACH (const struct bb_survey_file, file, files)
        if (file->url && ++submodules == 1)
            only = file;
    if (submodules == 1 && best.score < SCORE_SUBMODULE)
        return make_guess(arena, files, (struct bb_known_upstream){.repo = only->url});
    return best;
}

static int explain_no_upstream(struct bb_arena *arena, const struct bb_survey_files *files,
                               const char *package, struct bb_error *err)
{
    if (package)
        bb_fail_usage(err, "cannot tell which repository %s is built from", package);
    else
        bb_fail_usage(err, "cannot tell which upstream this project pins");
    for (size_t i = 0; i < files->len && !package; i++) {
        const struct bb_survey_file *file = &files->items[i];
        struct bb_sibling_pins pins = {0};
        if (file->may_pin && file->bytes.data)
            pins = bb_pin_list_all(arena, file->path, &file->bytes);
        BB_EACH (const struct bb_sibling_pin, pin, &pins)
            package = is_nightly(arena, pin->version) ? pin->package : package;
    }
    return bb_error_hint(err, "run `bisectbot init --upstream URL --package %s`",
                         package ? package : "NAME");
}

/* The surest pin, and then those that go with it: files of its own, and any that agree. */
static void choose_files(struct bb_arena *arena, const struct guess *guess,
                         struct bb_survey *survey)
{
    for (int score = SCORE_DEDICATED + SCORE_MOVING; score > 0; score--) {
        BB_EACH (const struct found_pin, pin, &guess->pins) {
            if (pin->score != score)
                continue;
            struct bb_pin_values trial = {.commit = survey->pin.commit,
                                          .version = survey->pin.version};
            bb_pin_merge(arena, &trial, &pin->values, pin->path);
            bool repeats = (pin->values.version && survey->pin.version) ||
                           (pin->values.commit && survey->pin.commit);
            if (trial.conflicts.len || (score < BB_MIN(guess->score, SCORE_DEDICATED) && !repeats))
                continue;
            bb_pin_merge(arena, &survey->pin, &pin->values, pin->path);
            BB_PUSH(arena, &survey->pin_files, pin->path);
        }
    }
}

/* The nightly index that scripts install the package from most often, or the commonest other. */
static const char *commonest(const struct bb_texts *indexes, bool nightly)
{
    const char *best = NULL;
    size_t best_count = 0;
    BB_EACH (const char *, index, indexes) {
        size_t count = 0;
        BB_EACH (const char *, other, indexes)
            count += strcmp(*index, *other) == 0;
        /* The processor's wheels are the smallest, and run anywhere. */
        count += bb_text_ends(*index, "/cpu") ? indexes->len : 0;
        if ((strstr(*index, "nightly") != NULL) == nightly && count > best_count) {
            best = *index;
            best_count = count;
        }
    }
    return best;
}

/* An address that ends in /whl/nightly is completed by an accelerator's name. */
static const char index_form[] = "https?://[\\w.:-]+(?:/[\\w-]+)*?/(?:whl|simple|nightly)"
                                 "(?:/(?:nightly|test))?(?:/(?:cpu|cu\\d+))?(?=/?[\\s\"'`)])";

static bool serves(const char *index, const char *text, size_t at, const char *package)
{
    size_t start = at;
    while (start > 0 && text[start - 1] != '\n')
        start--;
    const char *named = memmem(text + start, at - start, package, strlen(package));
    return strstr(index, package) || (named && strchr(" =\"'", named[strlen(package)]));
}

static void find_indexes(struct bb_arena *arena, const struct bb_survey_files *files,
                         const char *package, struct bb_survey *survey)
{
    struct bb_texts seen = {0};
    struct bb_regex *regex = bb_regex_must(index_form);
    BB_EACH (const struct bb_survey_file, file, files) {
        struct bb_match match;
        for (size_t at = 0; file->bytes.data && seen.len < INDEXES_MAX &&
                            bb_regex_find(regex, file->bytes.data, file->bytes.len, at, &match);
             at = match.groups[0].end) {
            const char *index = bb_match_text(arena, &match, 0);
            if (bb_text_ends(index, "/whl/nightly"))
                index = bb_text_format(arena, "%s/cpu", index);
            if (serves(index, file->bytes.data, match.groups[0].start, package))
                BB_PUSH(arena, &seen, index);
        }
    }
    bb_regex_free(regex);
    bool release = survey->pin.version && !is_nightly(arena, survey->pin.version);
    const char *nightly = commonest(&seen, true);
    const char *stable = release ? commonest(&seen, false) : NULL;
    /* Naming an index turns pip's off, and a release that scripts take from nowhere else is there.
     */
    if (nightly && (stable || !release))
        BB_PUSH(arena, &survey->indexes, nightly);
    if (stable)
        BB_PUSH(arena, &survey->indexes, stable);
}

static void find_pull_request_file(struct bb_arena *arena, const struct bb_survey_files *files,
                                   const char *package, struct bb_survey *survey)
{
    const char *name = bb_text_format(arena, ".%s_pin", package);
    BB_EACH (const struct bb_survey_file, file, files) {
        const char *at = file->bytes.data ? strstr(file->bytes.data, name) : NULL;
        if (at && at > file->bytes.data && strchr("/ \"'=", at[-1]))
            survey->pull_request_file = name;
    }
}

/* 2 for a workflow that rolls the pin, and 1 for one that would test a pull request that does. */
static int score_workflow(struct bb_arena *arena, const struct bb_survey *survey,
                          const struct bb_survey_file *file)
{
    const char *name = bb_regex_capture(arena, "^\\.github/workflows/([^/]+)\\.ya?ml$", file->path);
    if (!name || !file->bytes.data || strcmp(name, "bisectbot") == 0)
        return 0;
    bool rolls = bb_regex_capture(arena, "(?i)roll|bump|update|pin|nightly", name) ||
                 strstr(file->bytes.data, "schedule:");
    BB_EACH (const char *, path, &survey->pin_files)
        if (rolls && strstr(file->bytes.data, bb_path_name(*path)) &&
            !strstr(file->bytes.data, "pull_request:") &&
            !strstr(file->bytes.data, "workflow_run:"))
            return 2;
    return bb_regex_capture(arena, "(?i)^(?:ci|main|tests?|pull|build(?:[-_]?and[-_]?test)?)$",
                            name) != NULL;
}

static void find_workflows(struct bb_arena *arena, const struct bb_survey_files *files,
                           struct bb_survey *survey)
{
    for (int score = 2; score > 0 && !survey->workflows.len; score--) {
        BB_EACH (const struct bb_survey_file, file, files) {
            if (!bb_text_starts(file->path, ".github/") ||
                score_workflow(arena, survey, file) != score)
                continue;
            const char *name = bb_regex_capture(
                arena, "(?m)^name:[ \\t]*(?|\"(.+)\"|'(.+)'|([^\\s#].*?))[ \\t\\r]*(?: #.*)?$",
                file->bytes.data);
            BB_PUSH(arena, &survey->workflows, bb_path_name(file->path));
            BB_PUSH(arena, &survey->workflow_names, name ? name : file->path);
        }
    }
}

static void find_requirements(struct bb_arena *arena, const struct bb_survey_files *files,
                              struct bb_survey *survey)
{
    BB_EACH (const struct bb_survey_file, file, files)
        if (file->may_pin && !bb_texts_contain(&survey->pin_files, file->path) &&
            bb_regex_capture(arena, "^(?:tests?[-_/]requirements|requirements[-_/]tests?)\\.txt$",
                             file->path))
            survey->requirements = file->path;
}

int bb_survey_take(struct bb_arena *arena, const struct bb_context *context,
                   const struct bb_init_options *options, struct bb_survey *survey,
                   struct bb_error *err)
{
    struct bb_survey_files files;
    if (bb_survey_files_load(arena, context, &files, err) < 0)
        return -1;
    struct guess guess = options->upstream || options->package
                             ? make_guess(arena, &files, asked_for(arena, options))
                             : best_guess(arena, &files);
    if (!guess.upstream.repo)
        return explain_no_upstream(arena, &files, options->package, err);
    *survey = (struct bb_survey){.upstream = guess.upstream};
    choose_files(arena, &guess, survey);
    /* Given only a repository, a requirement of its name shows that it is a package too. */
    if (!survey->upstream.package && survey->pin.version) {
        survey->upstream.package = guess.query.project;
        survey->upstream.build = PIP_WHEEL;
    }
    const char *package = survey->upstream.package;
    if (package && !survey->pin.indexes.len)
        find_indexes(arena, &files, package, survey);
    /* Releases lie on branches of their own, and would not narrow a range of commits. */
    if (survey->pin_files.len && !survey->pin.version && !survey->pin.indexes.len &&
        !survey->indexes.len)
        survey->upstream.package = NULL;
    find_pull_request_file(arena, &files, package ? package : guess.query.project, survey);
    find_workflows(arena, &files, survey);
    find_requirements(arena, &files, survey);
    return 0;
}
