/* The two ends: what names them, and which commits and wheels they are. */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

/* An end on its way from a name to a commit. */
struct end_spec {
    const char *role; /* "good" or "bad" */
    const char *name;
    const char *commit; /* named beside a version, in case that version's wheel has expired */
    const char *source;
    const struct bb_release *release;
    bool told;
};

static struct end_spec from_pin(struct bb_bisection *b, const struct bb_pin *pin, const char *which)
{
    const char *name = bb_pin_name(pin);
    if (!name)
        return (struct end_spec){0};
    return (struct end_spec){.name = name,
                             .commit = pin->values.commit,
                             .source =
                                 bb_text_format(b->job.arena, "%s %s", which, bb_pin_file(pin))};
}

static struct end_spec from_log(struct bb_bisection *b, const struct bb_reading *log,
                                const char *source)
{
    struct bb_job *job = &b->job;
    const char *name = job->upstream->component.name, *github = job->config->upstream.github;
    const char *version = bb_mentions_find(&log->versions, name);
    const char *commit = bb_mentions_find(&log->commits, name);
    if (!commit && github)
        commit = bb_mentions_find(&log->commits, bb_path_name(github));
    /* A source build calls itself 2.3.0a0+git1a2b3c4. */
    const char *built =
        version ? bb_regex_capture(job->arena, "\\+git(?:\\d{8}\\.)?([0-9a-f]{7,40})$", version)
                : NULL;
    if (built && !(job->upstream->listing && bb_listing_find(job->upstream->listing, version)))
        return (struct end_spec){.name = commit ? commit : built, .source = source};
    return (struct end_spec){
        .name = version ? version : commit, .commit = commit, .source = source};
}

/* Without a name, it stands for the branch's tip. */
static struct end_spec newest(const struct bb_job *job)
{
    const struct bb_releases *usable =
        job->upstream->listing ? &job->upstream->listing->usable : NULL;
    if (!usable || !usable->len)
        return (struct end_spec){.source = "the tip of the upstream's branch"};
    const struct bb_release *release = usable->items[usable->len - 1];
    return (struct end_spec){.name = release->version,
                             .source = release->date ? "the newest nightly" : "the newest release"};
}

static struct end_spec from_flag(const char *name, const char *source, const char *flag)
{
    return (struct end_spec){.name = name, .source = source ? source : flag};
}

static int read_committed(struct bb_bisection *b, struct bb_pin *pin, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    if (job->snapshot.head && bb_pins_read(job->arena, job->context, "HEAD", pin, err) < 0)
        return -1;
    if (!bb_pin_name(pin))
        *pin = job->pin;
    return 0;
}

static void choose_specs(struct bb_bisection *b, const struct bb_pin *committed,
                         struct end_spec *good, struct end_spec *bad)
{
    const struct bb_bisect_options *options = b->options;
    *good = from_flag(options->good, options->good_source, "--good");
    *bad = from_flag(options->bad, options->bad_source, "--bad");
    if (!bad->name)
        *bad = from_log(b, &b->facts.log, "the log");
    if (options->find_fix) {
        if (!bad->name)
            *bad = from_pin(b, &b->job.pin, "the pin in");
        if (!good->name)
            *good = newest(&b->job);
    } else {
        if (!bad->name && !bb_pin_equal(&b->job.pin, committed))
            *bad = from_pin(b, &b->job.pin, "the uncommitted change to");

        if (!bad->name)
            *bad = newest(&b->job);
        if (!good->name)
            *good = from_pin(b, committed, "the pin in");
        if (!good->name)
            *good = from_log(b, &b->baseline, "the last passing log");
    }
    good->role = "good";
    bad->role = "bad";
}

static void tell(struct bb_bisection *b, struct end_spec *spec, const char *version,
                 const char *commit, const char *what)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_texts parts = {0};
    if (version)
        BB_PUSH(arena, &parts,
                bb_text_format(arena, "%s %s", b->job.upstream->component.name, version));
    if (commit)
        BB_PUSH(arena, &parts,
                bb_text_format(arena, "%s %.*s", what, b->options->dry_run ? 64 : 7, commit));
    const char *line = bb_text_format(arena, "%s: %s, from %s", spec->role,
                                      bb_texts_join(arena, &parts, ", "), spec->source);
    if (b->options->on_end)
        b->options->on_end(b->options->progress_context, line);
    else if (spec->source)
        bb_info(b->job.sink, "%s", line);
    spec->told = true;
}

/* What the index alone can say, before the upstream is contacted. */
static int find_release(struct bb_bisection *b, struct end_spec *spec, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_release_facts *facts = NULL;
    const struct bb_release *release = NULL;
    if (spec->name &&
        bb_project_find_release(job->upstream, spec->name, spec->commit, &release, err) < 0)
        return -1;
    /* The log may have another flavour of it, such as +cu126 where the index has +cpu. */
    if (!release && spec->name && bb_version_valid(spec->name) &&
        !bb_version_commit(job->arena, spec->name) &&
        bb_project_find_release(job->upstream, bb_version_public(job->arena, spec->name),
                                spec->commit, &release, err) < 0)
        return -1;
    if (!release || !release->wheel)
        return 0;
    if (bb_catalog_inspect(job->catalog, release, &facts, err) < 0)
        return -1;
    if (facts->gone)
        return 0;
    spec->release = release;
    bb_detail(job->sink, "read %lld of the %lld bytes of %s", (long long)facts->fetched_bytes,
              (long long)facts->size_bytes, release->wheel->name);
    if (facts->info.commit)
        tell(b, spec, release->version, facts->info.commit, "built from");
    return 0;
}

static int find_by_version(struct bb_job *job, const char *name, struct bb_end *end,
                           struct bb_error *err)
{
    bool is_date = bb_regex_capture(job->arena, "^20\\d\\d-?[01]\\d-?[0-3]\\d$", name) != NULL;
    bool is_version = bb_version_valid(name) && strchr(name, '.');
    const char *date = is_date ? name : NULL;
    if (is_version && bb_version_date(name))
        date = bb_text_format(job->arena, "%d", bb_version_date(name));
    if (is_version && bb_repo_release(job->arena, job->upstream->repo, job->config->upstream.tag,
                                      name, &end->commit, err) < 0)
        return -1;
    if (!end->commit && date &&
        bb_mirror_nightly_on(job->arena, job->upstream->mirror, date, &end->commit, err) < 0)
        return -1;
    if (is_version)
        end->version = bb_version_normalize(job->arena, name);
    return 0;
}

static int unknown_end(struct bb_bisection *b, const struct end_spec *spec, struct bb_error *err)
{
    if (spec->source)
        bb_fail_usage(err, "cannot find the %s end '%s', from %s", spec->role, spec->name,
                      spec->source);
    else
        bb_fail_usage(err, "cannot find '%s'", spec->name);
    if (!b->job.upstream->repo) {
        bb_error_cause(err, "the index has no such wheel, and there is no upstream.repo");
        return bb_error_hint(err, "name a version that is published");
    }
    if (spec->release)
        bb_error_cause(err, "its wheel names no commit of the upstream, and no tag matches it");
    else
        bb_error_cause(err, "the upstream has no such commit, tag, branch or nightly%s",
                       b->job.upstream->listing ? ", and the index no such wheel" : "");
    return bb_error_hint(err, "name a commit, a tag, a version or a nightly's date; if releases "
                              "are tagged in another way, set upstream.tag");
}

static int find_commit(struct bb_job *job, const struct end_spec *spec, struct bb_end *end,
                       struct bb_error *err)
{
    const char *names[] = {spec->commit, spec->name};
    if (!spec->name)
        end->commit = bb_mirror_tip(job->upstream->mirror);
    else if (find_by_version(job, spec->name, end, err) < 0)
        return -1;
    for (size_t i = 0; i < BB_COUNT(names); i++)
        if (!end->commit && names[i] &&
            bb_mirror_resolve(job->arena, job->upstream->mirror, names[i], &end->commit, err) < 0)
            return -1;
    return end->commit ? bb_mirror_nightly_source(job->arena, job->upstream->mirror, end->commit,
                                                  &end->commit, err)
                       : 0;
}

static int resolve(struct bb_bisection *b, struct end_spec *spec, struct bb_end *end,
                   struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_project *upstream = job->upstream;
    const struct bb_published *wheel = NULL;
    *end = (struct bb_end){.source = spec->source};
    if (spec->release && bb_project_locate(upstream, spec->release, &wheel, err) < 0)
        return -1;
    if (wheel && (wheel->commit || !upstream->repo)) {
        *end = (struct bb_end){wheel->commit, spec->release->version,
                               bb_project_uses_wheels(upstream), spec->source};
        if (spec->commit && wheel->commit && !bb_text_starts(wheel->commit, spec->commit) &&
            !(wheel->wheel_commit && bb_text_starts(wheel->wheel_commit, spec->commit)))
            bb_note(b, BB_NOTE_WHEEL_FROM_OTHER_COMMIT, upstream->package, end->version,
                    bb_text_format(job->arena, "%.7s", wheel->commit),
                    bb_text_format(job->arena, "%.7s", spec->commit), spec->source);
    } else if (upstream->repo && find_commit(job, spec, end, err) < 0) {
        return -1;
    }
    if (!end->commit && !end->published)
        return unknown_end(b, spec, err);
    if (!spec->told)
        tell(b, spec, end->version, end->commit, "commit");
    else if (end->commit && (!wheel || !bb_text_equal(wheel->wheel_commit, end->commit)))
        tell(b, spec, end->version, end->commit, "which on the branch is");
    return 0;
}

int bb_end_resolve(struct bb_bisection *b, const char *name, struct bb_end *end,
                   struct bb_error *err)
{
    struct end_spec spec = {.name = name};
    if (!name)
        spec = newest(&b->job);
    spec.source = NULL;
    if (find_release(b, &spec, err) < 0 || bb_project_connect(b->job.upstream, err) < 0)
        return -1;
    return resolve(b, &spec, end, err);
}

/* The pin that is committed is the bad end, so the roll began at the last green commit's pin or, if
 * that is not known, at the pin before this one. */
static int use_previous_pin(struct bb_bisection *b, struct bb_end *good, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_pin previous = {0};
    if (b->last_green ? bb_pins_read(job->arena, job->context, b->last_green, &previous, err) < 0
                      : job->snapshot.head && bb_pins_previous(job->arena, job->context, "HEAD",
                                                               &previous, &b->pin_held_at, err) < 0)
        return -1;
    struct end_spec spec = from_pin(b, &previous, "the previous pin in");
    spec.role = "good";
    if (!spec.name)
        return 0;
    return find_release(b, &spec, err) < 0 ? -1 : resolve(b, &spec, good, err);
}

static bool is_same(const struct bb_end *one, const struct bb_end *other)
{
    return bb_text_equal(one->commit, other->commit) &&
           (!one->published || !other->published || bb_text_equal(one->version, other->version));
}

static int is_newer(struct bb_job *job, const struct bb_end *one, const struct bb_end *other,
                    bool *newer, struct bb_error *err)
{
    bool older = false;
    struct bb_repo *repo = job->upstream->repo;
    if (repo && (bb_repo_is_ancestor(repo, other->commit, one->commit, newer, err) < 0 ||
                 bb_repo_is_ancestor(repo, one->commit, other->commit, &older, err) < 0))
        return -1;
    if (*newer == older)
        *newer =
            one->version && other->version && bb_version_compare(one->version, other->version) > 0;
    return 0;
}

static int check_related(struct bb_bisection *b, const struct bb_end *good,
                         const struct bb_end *bad, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *base = NULL, *commits[] = {good->commit, bad->commit};
    for (size_t i = 0; b->options->trusted_only && i < BB_COUNT(commits); i++) {
        bool trusted = false;
        if (bb_mirror_is_trusted(job->upstream->mirror, commits[i], &trusted, err) < 0)
            return -1;
        if (!trusted) {
            bb_fail_usage(err, "no branch or release tag of the upstream reaches %s", commits[i]);
            return bb_error_hint(err, "a fork's or a pull request's commit is never built; name "
                                      "one that has landed");
        }
    }
    if (bb_repo_merge_base(job->arena, job->upstream->repo, commits[0], commits[1], &base, err) < 0)
        return -1;
    if (base)
        return 0;
    bb_fail_usage(err, "%.7s and %.7s have no history in common", commits[0], commits[1]);
    return bb_error_hint(err, "check that both ends belong to upstream.repo's branch");
}

static int set_ends(struct bb_bisection *b, const struct bb_end *good, const struct bb_end *bad,
                    struct bb_error *err)
{
    const struct bb_bisect_options *options = b->options;
    bool good_is_newer = false;
    const char *names[] = {
        good->commit ? bb_text_format(b->job.arena, "%.7s", good->commit) : good->version,
        bad->commit ? bb_text_format(b->job.arena, "%.7s", bad->commit) : bad->version};
    if ((good->commit && check_related(b, good, bad, err) < 0) ||
        is_newer(&b->job, good, bad, &good_is_newer, err) < 0)
        return -1;
    if (is_same(good, bad) && ((options->good && !options->last_green) || options->find_fix)) {
        bb_fail_usage(err, "the good and the bad end are both %s", names[0]);
        bb_error_cause(err, "good is from %s, and bad from %s", good->source, bad->source);
        return bb_error_hint(err, "give --good a version that passes and --bad one that fails");
    }
    if (good_is_newer && !options->find_fix) {
        bb_fail_usage(err, "the good end %s is newer than the bad end %s", names[0], names[1]);
        bb_error_cause(err, "good is from %s, and bad from %s", good->source, bad->source);
        return bb_error_hint(err, "swap them, or use --find fix for the change that cured it");
    }
    /* With --find fix the bad end is the older, whichever way round they were given. */
    bool swap = options->find_fix && !good_is_newer;
    b->facts.good = swap ? *bad : *good;
    b->facts.bad = swap ? *good : *bad;
    return 0;
}

static struct end_spec from_store(const struct bb_end *end, const char *role)
{
    return (struct end_spec){.role = role,
                             .name = end->version ? end->version : end->commit,
                             .commit = end->commit,
                             .source = end->source};
}

int bb_ends_resolve(struct bb_bisection *b, const struct bb_job_record *stored,
                    struct bb_error *err)
{
    struct bb_pin committed = {0};
    struct end_spec good, bad;
    struct bb_end good_end, bad_end;
    const struct bb_bisect_options *options = b->options;
    if (!b->facts.upstream) {
        b->good_is_pinned = true;
        if (!options->good && !options->bad && !options->find_fix)
            return 0;
        bb_fail_usage(err, "--good, --bad and --find fix name the upstream's versions, and the "
                           "configuration has no upstream");
        return bb_error_hint(err, "use --last-green for the commit of this project that last "
                                  "passed, or set upstream.repo or wheels.package");
    }
    if (read_committed(b, &committed, err) < 0)
        return -1;
    choose_specs(b, &committed, &good, &bad);
    b->good_is_pinned = !options->good || bb_text_equal(options->good, bb_pin_name(&committed));
    /* Only the newer end can move between calls, as nightlies and commits come. */
    if (stored->id && b->options->find_fix && !b->options->good)
        good = from_store(&stored->good, "good");
    else if (stored->id && !b->options->find_fix)
        bad = from_store(&stored->bad, "bad");
    const struct end_spec *old = b->options->find_fix ? &bad : &good;
    if (!old->name) {
        bb_fail_usage(err, "nothing says which end is %s", old->role);
        return bb_error_hint(err, "give --%s REF, or set pin.file", old->role);
    }
    if (find_release(b, &good, err) < 0 || find_release(b, &bad, err) < 0 ||
        bb_project_connect(b->job.upstream, err) < 0 || resolve(b, &good, &good_end, err) < 0 ||
        resolve(b, &bad, &bad_end, err) < 0)
        return -1;
    if (is_same(&good_end, &bad_end) && !b->options->good && !b->options->find_fix &&
        use_previous_pin(b, &good_end, err) < 0)
        return -1;
    return set_ends(b, &good_end, &bad_end, err);
}
