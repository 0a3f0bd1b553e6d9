#include "upstream.h"

#include "bisectbot/pin/lock.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

#define PLAIN_WHEEL "config/wheel.yml"

/* Of equally good pins, the first here wins. */
static const struct bb_known_upstream known[] = {
    {"https://github.com/pytorch/pytorch", "torch", "torchvision torchaudio",
     .example = "config/pytorch.yml", .nightlies = "https://download.pytorch.org/whl/nightly/cpu",
     .releases = "https://download.pytorch.org/whl/cpu"},
    {"https://github.com/jax-ml/jax", "jax", "jaxlib", "docs/** tests/** .github/** *.md",
     "jax/**/*.py", .example = PLAIN_WHEEL},
    {"https://github.com/triton-lang/triton", "triton", .ignore = "docs/** test/** .github/** *.md",
     .example = PLAIN_WHEEL},
    {"https://github.com/iree-org/iree", "iree-base-compiler", "iree-base-runtime",
     .ignore = "docs/** .github/** *.md"},
    {"https://github.com/numpy/numpy", "numpy", .ignore = "doc/** .github/** *.md",
     .overlay = "numpy/**/*.py", .example = "config/meson-python.yml"},
    {"https://github.com/scipy/scipy", "scipy", .ignore = "doc/** .github/** *.md",
     .overlay = "scipy/**/*.py", .example = "config/meson-python.yml"},
    {"https://github.com/openxla/xla", .ignore = "docs/** .github/** *.md"},
    {"https://github.com/llvm/llvm-project", .ignore = "*/docs/** */test/** .github/** *.md"},
};

/* How surely an upstream is the one that the project follows. */
enum {
    SCORE_RELEASE = 1,
    SCORE_LOCK = 2, /* a lock file pins many releases, and none is more the upstream than another */
    SCORE_SUBMODULE = 3,
    SCORE_UNPINNED = 4,  /* CI installs its newest nightly */
    SCORE_MOVING = 5,    /* a pinned commit or nightly */
    SCORE_DEDICATED = 10 /* more, in a file that is named after the upstream */
};

static const char nightly_version[] = "\\.dev\\d|rc\\d{8}";

/* What pip-compile or `uv pip compile` writes is a lock file too. */

static const char compiled_text[] = "(?m)^#.*pip[ -]compile|^ +# via\\b";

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
    return url ? bb_text_lower(arena, bb_text_repo_name(arena, url)) : NULL;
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

/* A lone commit in torch_tpu.txt is that of another project, whose name only starts like this one.
 */
static bool names_one_project(struct bb_project *project, const struct bb_pin_query *query,
                              const char *path)
{
    static const char telling_word[] =
        "(?i)(?<![a-z])(?!(?:hash|sha|commit|pins?|pinned|ref|revision|version|info|requirements|"
        "nightly|"
        "ci|last|known|good|green|txt|py|json|bzl|cmake|sh|env)(?![a-z]))[a-z]+";
    struct bb_texts words = bb_project_matches(project, telling_word, bb_path_name(path));
    BB_EACH (const char *, word, &words) {
        const char *lower = bb_text_lower(project->arena, *word);
        if (!strstr(query->project ? query->project : "", lower) &&
            !strstr(query->package ? query->package : "", lower) &&
            !bb_texts_contain(&query->siblings, lower))
            return false;
    }
    return true;
}

static int score_file(struct bb_project *project, const struct bb_pin_query *query,
                      const struct bb_project_file *file, struct bb_pin_values *values)
{
    struct bb_arena *arena = project->arena;
    *values = (struct bb_pin_values){.commit = file->gitlink};
    if (file->gitlink)
        return query->project && bb_text_equal(project_of(arena, file->url), query->project)
                   ? SCORE_SUBMODULE
                   : 0;
    if (!file->may_pin)
        return 0;

    const char *stem = query->package ? query->package : query->project;
    /* This also keeps out files of one word, such as version.txt, which fit any upstream. */
    bool named = strcasestr(file->text, bb_text_slice(arena, stem, strcspn(stem, "-_.")));
    bool dedicated = is_dedicated(arena, query, file->path) &&
                     (named || names_one_project(project, query, file->path));
    struct bb_error unreadable;
    if ((!dedicated && !named) ||
        bb_pin_parse(arena, query, file->path, &file->bytes, values, &unreadable) < 0 ||
        !bb_pin_found(values) || values->conflicts.len || (values->ref && !dedicated))
        return 0;
    bool moving = values->commit || bb_project_match(project, nightly_version, values->version);
    return (dedicated ? SCORE_DEDICATED : 0) + (moving ? SCORE_MOVING : SCORE_RELEASE);
}

static bool pins_upstream(const struct bb_pin_values *values)
{
    return values->commit || values->version || values->ref;
}

static struct guess make_guess(struct bb_project *project, const struct bb_texts *nightlies,
                               struct bb_known_upstream upstream)
{
    struct bb_arena *arena = project->arena;
    struct guess guess = {
        .upstream = upstream,
        .score =
            upstream.package && bb_texts_contain(nightlies, upstream.package) ? SCORE_UNPINNED : 0,
        .query = {.package = upstream.package,
                  .project = project_of(arena, upstream.repo),
                  .siblings =
                      bb_text_split(arena, upstream.siblings ? upstream.siblings : "", ' ')},
    };
    if (!guess.query.package && !guess.query.project)
        return guess;
    BB_EACH (const struct bb_project_file, file, &project->files) {
        struct found_pin pin = {.path = file->path};
        pin.score = score_file(project, &guess.query, file, &pin.values);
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
                                         .example = options->package ? PLAIN_WHEEL : NULL};
    for (size_t i = 0; i < BB_COUNT(known); i++)
        if (options->package ? bb_text_equal(options->package, known[i].package)
                             : bb_text_equal(project, project_of(arena, known[i].repo)))
            upstream = known[i];
    if (options->upstream)
        upstream.repo = options->upstream;
    return upstream;
}

/* A lock file lists the project itself, often at a version that looks like a nightly's. */
static bool is_own(const struct bb_project *project, const char *package)
{
    return package &&
           bb_text_equal(bb_package_normalize(project->arena, package), project->package);
}

/* A package of no known upstream that is pinned to a nightly, or whose nightly CI installs. */
static const char *other_nightly(struct bb_project *project, const struct bb_texts *nightlies)
{
    BB_EACH (const struct bb_project_file, file, &project->files) {
        struct bb_sibling_pins pins = {0};
        if (file->may_pin && file->text)
            pins = bb_pin_list_all(project->arena, file->path, &file->bytes);
        BB_EACH (const struct bb_sibling_pin, pin, &pins)
            if (bb_project_match(project, nightly_version, pin->version) &&
                !is_own(project, pin->package))
                return pin->package;
    }
    BB_EACH (const char *, package, nightlies)
        if (!is_own(project, *package))
            return *package;
    return NULL;
}

static struct guess best_guess(struct bb_project *project, const struct bb_texts *nightlies,
                               const char *lock_file)
{
    struct guess best = {.score = lock_file ? SCORE_LOCK : 0};
    for (size_t i = 0; i < BB_COUNT(known); i++) {
        struct guess guess = make_guess(project, nightlies, known[i]);
        if (guess.score > best.score && !is_own(project, known[i].package))
            best = guess;
    }
    if (best.score >= SCORE_SUBMODULE)
        return best;
    const struct bb_project_file *only = NULL;
    size_t submodules = 0;
    BB_EACH (const struct bb_project_file, file, &project->files)
        if (file->url && ++submodules == 1)
            only = file;
    struct bb_known_upstream other = {.package = other_nightly(project, nightlies)};
    if (!other.package && submodules == 1 && !lock_file)
        other.repo = only->url;
    return other.package || other.repo ? make_guess(project, nightlies, other) : best;
}

/* The surest pin, and then those that go with it: files of its own, and any that agree. */
static void choose_files(struct bb_project *project, const struct guess *guess,
                         struct bb_upstream *upstream)
{
    struct bb_arena *arena = project->arena;
    for (int score = SCORE_DEDICATED + SCORE_MOVING; score > 0; score--) {
        BB_EACH (const struct found_pin, pin, &guess->pins) {
            if (pin->score != score)
                continue;
            struct bb_pin_values trial = {.commit = upstream->pin.commit,
                                          .version = upstream->pin.version};
            bb_pin_merge(arena, &trial, &pin->values, pin->path);
            bool repeats = (pin->values.version && upstream->pin.version) ||
                           (pin->values.commit && upstream->pin.commit);
            bool lesser = score < BB_MIN(guess->score, SCORE_DEDICATED);
            if (trial.conflicts.len || (lesser && !repeats))
                continue;
            if (lesser && bb_project_match(project, "\\.(?:sh|py)$", pin->path)) {
                BB_PUSH(arena, &upstream->repeated_in, pin->path);
                continue;
            }
            bb_pin_merge(arena, &upstream->pin, &pin->values, pin->path);
            BB_PUSH(arena, &upstream->pin_files, pin->path);
        }
    }
}

struct bb_upstream bb_upstream_find(struct bb_project *project,
                                    const struct bb_init_options *options,
                                    const struct bb_texts *nightlies)
{
    struct bb_arena *arena = project->arena;
    struct bb_upstream upstream = {0};
    BB_EACH (const struct bb_project_file, file, &project->files)
        if (!strchr(file->path, '/') && bb_lock_format(file->path) != BB_LOCK_REQUIREMENTS)
            upstream.lock_file = file->path;
    BB_EACH (const struct bb_project_file, file, &project->files)
        if (!upstream.lock_file && bb_project_match(project, BB_USUAL_REQUIREMENTS, file->path) &&
            bb_project_match(project, compiled_text, file->text))
            upstream.lock_file = file->path;
    bool asked = options->upstream || options->package;
    struct guess guess = asked ? make_guess(project, nightlies, asked_for(arena, options))
                               : best_guess(project, nightlies, upstream.lock_file);
    upstream.known = guess.upstream;
    choose_files(project, &guess, &upstream);
    /* Given only a repository, a requirement of its name shows that it is a package too. */
    if (!upstream.known.package &&
        (upstream.pin.version || bb_texts_contain(nightlies, guess.query.project))) {
        upstream.known.package = guess.query.project;
        upstream.known.example = PLAIN_WHEEL;
    }
    upstream.guessed = !asked && (guess.score <= SCORE_SUBMODULE || !upstream.known.repo);
    if (asked)
        upstream.reason = "From the command line.";
    else if (upstream.pin_files.len)
        upstream.reason = bb_text_format(arena, "From the pin in %s.", upstream.pin_files.items[0]);
    else
        upstream.reason = "The workflows install its newest nightly.";
    return upstream;
}

bool bb_upstream_pins_release(struct bb_project *project, const struct bb_upstream *upstream)
{
    return upstream->pin.version &&
           !bb_project_match(project, nightly_version, upstream->pin.version);
}
