/* The two ends: what names them, and which commits and wheels they are. */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

/* An end on its way from a name to a commit. */
struct wish {
    const char *role; /* "good" or "bad" */
    const char *name;
    const char *commit; /* named beside a version, in case that version's wheel has expired */
    const char *source;
    const struct bb_release *release;
    bool told;
};

static struct wish from_pin(struct bb_bisection *b, const struct bb_pin *pin, const char *which)
{
    const char *name = bb_pin_name(pin);
    if (!name)
        return (struct wish){0};
    return (struct wish){.name = name,
                         .commit = pin->values.commit,
                         .source = bb_text_format(b->job.arena, "%s %s", which, bb_pin_file(pin))};
}

static struct wish from_log(struct bb_bisection *b)
{
    struct bb_job *job = &b->job;
    const char *name = bb_job_name(job), *github = job->config->upstream.github;
    const char *version = bb_mentions_find(&b->log.versions, name);
    const char *commit = bb_mentions_find(&b->log.commits, name);
    if (!commit && github)
        commit = bb_mentions_find(&b->log.commits, bb_path_name(github));
    /* A source build calls itself 2.3.0a0+git1a2b3c4. */
    const char *built =
        version ? bb_regex_capture(job->arena, "\\+git(?:\\d{8}\\.)?([0-9a-f]{7,40})$", version)
                : NULL;
    if (built && !(job->listing && bb_listing_find(job->listing, version)))
        return (struct wish){.name = commit ? commit : built, .source = "the log"};
    return (struct wish){.name = version ? version : commit, .commit = commit, .source = "the log"};
}

/* Without a name, the wish is for the branch's tip. */
static struct wish newest(const struct bb_job *job)
{
    const struct bb_releases *usable = job->listing ? &job->listing->usable : NULL;
    if (!usable || !usable->len)
        return (struct wish){.source = "the tip of the upstream's branch"};
    const struct bb_release *release = usable->items[usable->len - 1];
    return (struct wish){.name = release->version,
                         .source = release->date ? "the newest nightly" : "the newest release"};
}

static struct wish from_flag(const char *name, const char *source, const char *flag)
{
    return (struct wish){.name = name, .source = source ? source : flag};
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

static void choose_wishes(struct bb_bisection *b, const struct bb_pin *committed, struct wish *good,
                          struct wish *bad)
{
    const struct bb_bisect_options *options = b->options;
    *good = from_flag(options->good, options->good_source, "--good");
    *bad = from_flag(options->bad, options->bad_source, "--bad");
    if (!bad->name)
        *bad = from_log(b);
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
    }
    good->role = "good";
    bad->role = "bad";
}

static void tell(struct bb_bisection *b, struct wish *wish, const char *version, const char *commit,
                 const char *what)
{
    struct bb_arena *arena = b->job.arena;
    const char *line = bb_text_format(
        arena, "%s: %s%s %s, from %s", wish->role,
        version ? bb_text_format(arena, "%s %s, ", bb_job_name(&b->job), version) : "", what,
        commit, wish->source);
    if (b->options->on_end)
        b->options->on_end(b->options->progress_context, line);
    else
        bb_info(b->job.sink, "%s", line);
    wish->told = true;
}

/* What the index alone can say, before the upstream is contacted. */
static int find_release(struct bb_bisection *b, struct wish *wish, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_release_facts *facts = NULL;
    const struct bb_release *release =
        job->listing && wish->name ? bb_listing_find(job->listing, wish->name) : NULL;
    if (!release || !release->wheel)
        return 0;
    if (bb_catalog_inspect(job->catalog, release, &facts, err) < 0)
        return -1;
    if (facts->gone)
        return 0;
    wish->release = release;
    bb_detail(job->sink, "read %lld of the %lld bytes of %s", (long long)facts->fetched_bytes,
              (long long)facts->size_bytes, release->wheel->name);
    if (facts->info.commit)
        tell(b, wish, release->version, facts->info.commit, "built from");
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
    if (is_version && bb_repo_release(job->arena, job->repo, job->config->upstream.tag, name,
                                      &end->commit, err) < 0)
        return -1;
    if (!end->commit && date &&
        bb_mirror_nightly_on(job->arena, job->mirror, date, &end->commit, err) < 0)
        return -1;
    if (is_version)
        end->version = bb_version_normalize(job->arena, name);
    return 0;
}

static int unknown_end(struct bb_bisection *b, const struct wish *wish, struct bb_error *err)
{
    bb_fail_usage(err, "cannot find the %s end '%s', from %s", wish->role, wish->name,
                  wish->source);
    if (wish->release)
        bb_error_cause(err, "its wheel names no commit of the upstream, and no tag matches it");
    else
        bb_error_cause(err, "the upstream has no such commit, tag, branch or nightly%s",
                       b->job.listing ? ", and the index no such wheel" : "");
    return bb_error_hint(err,
                         "give --%s a commit, a tag, a version or a nightly's date; if releases "
                         "are tagged in another way, set upstream.tag",
                         wish->role);
}

static int find_commit(struct bb_job *job, const struct wish *wish, struct bb_end *end,
                       struct bb_error *err)
{
    const char *names[] = {wish->commit, wish->name};
    if (!wish->name)
        end->commit = bb_mirror_tip(job->mirror);
    else if (find_by_version(job, wish->name, end, err) < 0)
        return -1;
    for (size_t i = 0; i < BB_COUNT(names); i++)
        if (!end->commit && names[i] &&
            bb_mirror_resolve(job->arena, job->mirror, names[i], &end->commit, err) < 0)
            return -1;
    return end->commit
               ? bb_mirror_nightly_source(job->arena, job->mirror, end->commit, &end->commit, err)
               : 0;
}

static int resolve(struct bb_bisection *b, struct wish *wish, struct bb_point *point,
                   struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_published *wheel = NULL;
    *point = (struct bb_point){.end.source = wish->source};
    if (wish->release && bb_job_locate(job, wish->release, &wheel, err) < 0)
        return -1;
    if (wheel && wheel->commit) {
        *point =
            (struct bb_point){{wheel->commit, wish->release->version, wish->source}, wish->release};
        if (wish->commit && !bb_text_starts(wheel->commit, wish->commit) &&
            !(wheel->wheel_commit && bb_text_starts(wheel->wheel_commit, wish->commit)))
            bb_note(b, "%s %s was built from %.7s, not from %.7s as %s says; the wheel counts.",
                    bb_job_name(job), point->end.version, wheel->commit, wish->commit,
                    wish->source);
    } else if (find_commit(job, wish, &point->end, err) < 0) {
        return -1;
    }
    if (!point->end.commit)
        return unknown_end(b, wish, err);
    if (!wish->told)
        tell(b, wish, point->end.version, point->end.commit, "commit");
    else if (!wheel || !bb_text_equal(wheel->wheel_commit, point->end.commit))
        tell(b, wish, point->end.version, point->end.commit, "which on the branch is");
    return 0;
}

/* The pin that is committed is the bad end, so the roll began at the pin before it. */
static int use_previous_pin(struct bb_bisection *b, struct bb_point *good, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_pin previous = {0};
    if (job->snapshot.head &&
        bb_pins_previous(job->arena, job->context, "HEAD", &previous, &b->pin_held_at, err) < 0)
        return -1;
    struct wish wish = from_pin(b, &previous, "the previous pin in");
    wish.role = "good";
    if (!wish.name)
        return 0;
    return find_release(b, &wish, err) < 0 ? -1 : resolve(b, &wish, good, err);
}

static bool is_same(const struct bb_point *one, const struct bb_point *other)
{
    return bb_text_equal(one->end.commit, other->end.commit) &&
           (!one->release || !other->release || one->release == other->release);
}

static int is_newer(struct bb_job *job, const struct bb_end *one, const struct bb_end *other,
                    bool *newer, struct bb_error *err)
{
    bool older = false;
    if (bb_repo_is_ancestor(job->repo, other->commit, one->commit, newer, err) < 0 ||
        bb_repo_is_ancestor(job->repo, one->commit, other->commit, &older, err) < 0)
        return -1;
    if (*newer == older)
        *newer =
            one->version && other->version && bb_version_compare(one->version, other->version) > 0;
    return 0;
}

static int check_related(struct bb_bisection *b, const struct bb_point *good,
                         const struct bb_point *bad, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *base = NULL, *commits[] = {good->end.commit, bad->end.commit};
    for (size_t i = 0; b->options->trusted_only && i < BB_COUNT(commits); i++) {
        bool trusted = false;
        if (bb_mirror_is_trusted(job->mirror, commits[i], &trusted, err) < 0)
            return -1;
        if (!trusted) {
            bb_fail_usage(err, "no branch or tag of the upstream reaches %s", commits[i]);
            return bb_error_hint(err, "a fork's or a pull request's commit is never built; name "
                                      "one that has landed");
        }
    }
    if (bb_repo_merge_base(job->arena, job->repo, commits[0], commits[1], &base, err) < 0)
        return -1;
    if (base)
        return 0;
    bb_fail_usage(err, "%.7s and %.7s have no history in common", commits[0], commits[1]);
    return bb_error_hint(err, "check that both ends belong to upstream.repo's branch");
}

static int set_ends(struct bb_bisection *b, const struct bb_point *good, const struct bb_point *bad,
                    struct bb_error *err)
{
    const struct bb_bisect_options *options = b->options;
    bool good_is_newer = false;
    if (check_related(b, good, bad, err) < 0 ||
        is_newer(&b->job, &good->end, &bad->end, &good_is_newer, err) < 0)
        return -1;
    if (is_same(good, bad) && (options->good || options->find_fix)) {
        bb_fail_usage(err, "the good and the bad end are both %.7s", good->end.commit);
        bb_error_cause(err, "good is from %s, and bad from %s", good->end.source, bad->end.source);
        return bb_error_hint(err, "give --good a version that passes and --bad one that fails");
    }
    if (good_is_newer && !options->find_fix) {
        bb_fail_usage(err, "the good end %.7s is newer than the bad end %.7s", good->end.commit,
                      bad->end.commit);
        bb_error_cause(err, "good is from %s, and bad from %s", good->end.source, bad->end.source);
        return bb_error_hint(err, "swap them, or use --find fix for the change that cured it");
    }
    b->old_end = good_is_newer ? *bad : *good;
    b->new_end = good_is_newer ? *good : *bad;
    return 0;
}

static struct wish from_store(const struct bb_end *end, const char *role)
{
    return (struct wish){.role = role,
                         .name = end->version ? end->version : end->commit,
                         .commit = end->commit,
                         .source = end->source};
}

int bb_ends_resolve(struct bb_bisection *b, const struct bb_job_record *stored,
                    struct bb_error *err)
{
    struct bb_pin committed = {0};
    struct wish good, bad;
    struct bb_point good_point, bad_point;
    if (read_committed(b, &committed, err) < 0)
        return -1;
    choose_wishes(b, &committed, &good, &bad);
    /* Only the newer end can move between calls, as nightlies and commits come. */
    if (stored->id && b->options->find_fix && !b->options->good)
        good = from_store(&stored->good, "good");
    else if (stored->id && !b->options->find_fix)
        bad = from_store(&stored->bad, "bad");
    const struct wish *old = b->options->find_fix ? &bad : &good;
    if (!old->name) {
        bb_fail_usage(err, "nothing says which end is %s", old->role);
        return bb_error_hint(err, "give --%s REF, or set pin.file", old->role);
    }
    if (find_release(b, &good, err) < 0 || find_release(b, &bad, err) < 0 ||
        bb_job_connect(&b->job, err) < 0 || resolve(b, &good, &good_point, err) < 0 ||
        resolve(b, &bad, &bad_point, err) < 0)
        return -1;
    if (is_same(&good_point, &bad_point) && !b->options->good && !b->options->find_fix &&
        use_previous_pin(b, &good_point, err) < 0)
        return -1;
    return set_ends(b, &good_point, &bad_point, err);
}

static bool end_candidate(const struct bb_bisection *b, bool old, struct bb_candidate *candidate)
{
    const struct bb_point *point = old ? &b->old_end : &b->new_end;
    *candidate = (struct bb_candidate){.commit = point->end.commit};
    if (point->release && bb_job_uses_wheels(&b->job)) {
        candidate->version = point->release->version;
        return true;
    }
    candidate->from = bb_job_unpublished(&b->job);
    return candidate->from != BB_FROM_WHEEL;
}

bool bb_ends_failing(const struct bb_bisection *b, struct bb_candidate *candidate)
{
    return end_candidate(b, b->options->find_fix, candidate);
}

bool bb_ends_passing(const struct bb_bisection *b, struct bb_candidate *candidate)
{
    return end_candidate(b, !b->options->find_fix, candidate);
}
