/* The published wheels that one interpreter can install: what there is, what each was built from,
 * which belong together, and their bytes.
 *
 * Results belong to the catalog and last as long as it does. Functions that take an error may wait
 * on the loop, so a callback must not call them. */
#pragma once

#include "bisectbot/model/event.h"
#include "bisectbot/model/trial.h"
#include "bisectbot/wheel/contents.h"
#include "bisectbot/wheel/python.h"
#include "bisectbot/wheel/version.h"

struct bb_wheel {
    const char *name;   /* the file's */
    const char *url;    /* http, https or file; it may hold credentials */
    const char *sha256; /* NULL unless the index gives one */
    bool has_metadata;  /* the index serves URL.metadata */
    const char *metadata_sha256;
    const char *commit; /* NULL unless it is known without reading the wheel */
};

struct bb_release {
    const char *package, *version; /* normalized; the version has its local part */
    int date;                      /* a nightly's YYYYMMDD, or 0 */
    bool yanked;
    bool delisted; /* the index has dropped it, and its wheel is still in the cache */
    /* The best one for the interpreter. NULL where the version exists only for others. */
    const struct bb_wheel *wheel;
    /* The platform tags of this Python's wheels, over every local variant of the version. */
    struct bb_texts platforms;
};

struct bb_releases {
    const struct bb_release **items;
    size_t len, cap;
};

struct bb_listing {
    struct bb_releases usable; /* oldest first: those with a wheel that is not yanked */
    struct bb_releases all;    /* oldest first */
    struct bb_releases kept;   /* delisted or replaced, and so in neither of those */
    const char *refused_by; /* one of several indexes answered 403, so it may have more; or NULL */
};

struct bb_package_indexes {
    const char *package;
    struct bb_texts indexes;
};

struct bb_catalog_options {
    struct bb_loop *loop;
    struct bb_sink sink;
    const char *state_dir;
    const struct bb_python *python; /* borrowed */
    /* URLs or absolute paths, each an index, a project's page, a flat page or a folder. Where two
     * have the same wheel the first wins. Empty means pip's. */
    struct bb_texts indexes;
    /* Optional: packages that are looked for only in indexes of their own. */
    BB_VEC(struct bb_package_indexes) own_indexes;
    /* Optional: the downstream, where pip is asked for its settings once they are needed. Any
     * package without indexes of its own is then looked for in pip's too. */
    const char *pip_dir;
    /* Optional: a version such as the pin. Where an index has several local variants of a version
     * (+cpu, +cu121), only the one like this is usable. */
    const char *like;
    int64_t backoff_ms, stall_timeout_ms; /* 0 for the HTTP client's defaults */
};

struct bb_catalog_cost {
    size_t downloads;      /* whole wheels brought into the cache */
    int64_t fetched_bytes; /* of wheels, whole or in part */
};

struct bb_catalog;

/* Contacts nothing yet. */
BB_NEVER_NULL struct bb_catalog *bb_catalog_new(const struct bb_catalog_options *options);
/* Cancels the fetches that are left. */
void bb_catalog_free(struct bb_catalog *catalog);
/* The indexes in use, apart from those that are only for some packages. */
const struct bb_texts *bb_catalog_indexes(const struct bb_catalog *catalog);
struct bb_catalog_cost bb_catalog_cost(const struct bb_catalog *catalog);

/* Reads the indexes, once for each package. A package that they lack has an empty listing; an
 * index that cannot be read is an error. */
int bb_catalog_list(struct bb_catalog *catalog, const char *package,
                    const struct bb_listing **listing, struct bb_error *err);

/* The release for a version, with or without its local part, or for a nightly's date (2024-03-09,
 * 20240309 or dev20240309). It prefers a usable one, but may be yanked, delisted or without a
 * wheel. Or NULL. */
const struct bb_release *bb_listing_find(const struct bb_listing *listing, const char *text);
/* Whether it is published for a platform such as linux_x86_64 or macosx_arm64. */
bool bb_release_has_platform(const struct bb_release *release, const char *platform);

struct bb_release_facts {
    bool gone; /* the host lists the wheel and no longer has it; `info` is then empty */
    struct bb_wheel_info info;
    int64_t fetched_bytes, size_bytes; /* what reading it cost, and the whole wheel's size */
};

/* Reads the commit and the requirements of a release that has a wheel, by range requests where the
 * host serves them. The commit is as recorded: a nightly's may be off the branch. */
int bb_catalog_inspect(struct bb_catalog *catalog, const struct bb_release *release,
                       const struct bb_release_facts **facts, struct bb_error *err);

/* As bb_listing_find, for a version that an index may reuse (bb_version_is_reused). Where `commit`
 * or the version's local part names a commit, only a wheel that records it is found: today's, or
 * one that the index has replaced and that is still in the cache. */
int bb_catalog_find(struct bb_catalog *catalog, const char *package, const char *version,
                    const char *commit, const struct bb_release **found, struct bb_error *err);

/* Whether one of the package's indexes has {commit} in its address. Those add nothing to a listing.
 */
bool bb_catalog_has_commit_index(const struct bb_catalog *catalog, const char *package);
/* Sets found[i] to the release that such an index has for commits[i], a full id, or to NULL. Many
 * are asked for at once, and each only once. */
int bb_catalog_at_commits(struct bb_catalog *catalog, const char *package,
                          const struct bb_texts *commits, const struct bb_release **found,
                          struct bb_error *err);

struct bb_metadata {
    bool gone; /* the release has no wheel, or the host no longer has it; the rest is then empty */
    struct bb_requirements requirements; /* those that apply to the interpreter, without extras */
    const char *repository;              /* an https address, or NULL */
};

/* Cheaper than bb_catalog_inspect, where the index serves a wheel's METADATA by itself. */
int bb_catalog_metadata(struct bb_catalog *catalog, const struct bb_release *release,
                        const struct bb_metadata **metadata, struct bb_error *err);

struct bb_package_version {
    const char *package;
    const char *version; /* NULL to list the package only */
};

/* Reads the listings and the metadata of many packages at once, so that bb_catalog_list and
 * bb_catalog_metadata need not wait. One package's error is left for those to report. */
int bb_catalog_read_ahead(struct bb_catalog *catalog, const struct bb_package_version *wanted,
                          size_t count, struct bb_error *err);

/* The release of the package `sibling` that goes with a version of `package`: one whose
 * Requires-Dist accepts it, else the nearest in date of those that name no version, else NULL. */
int bb_catalog_sibling(struct bb_catalog *catalog, const char *sibling, const char *package,
                       const char *version, const struct bb_release **found, struct bb_error *err);

enum bb_fit {
    BB_FIT_UNSTATED, /* it names no version of the package, or its wheel is gone */
    BB_FIT_ACCEPTS,
    BB_FIT_REJECTS,
};

/* What a sibling's release says of a version of `package`. `*specifiers`, if asked for, is what it
 * requires, or "". */
int bb_catalog_fit(struct bb_catalog *catalog, const struct bb_release *sibling,
                   const char *package, const char *version, enum bb_fit *fit,
                   const char **specifiers, struct bb_error *err);

enum bb_fetch_status {
    BB_FETCH_DONE,
    BB_FETCH_GONE,  /* 403, 404 or 410, or a file that is no longer there */
    BB_FETCH_FAULT, /* says nothing about the wheel */
};

struct bb_fetched {
    enum bb_fetch_status status;
    struct bb_artifact artifact; /* when done; in STATE/blobs */
    const struct bb_error *err;  /* otherwise; it lasts only for the callback */
};

struct bb_fetch;

/* Brings a release's wheel into the cache, unless it is there, and joins a fetch of it that is
 * under way. `done` comes once, from the loop, and the fetch ends with it. It may be NULL, to
 * fetch ahead; the result must then not be kept. */
BB_NEVER_NULL struct bb_fetch *
bb_catalog_fetch_start(struct bb_catalog *catalog, const struct bb_release *release,
                       void (*done)(void *context, const struct bb_fetched *fetched),
                       void *context);
/* `done` is not called afterwards. The download stops, to be resumed later, unless another fetch
 * shares it. NULL is ignored. */
void bb_catalog_fetch_cancel(struct bb_fetch *fetch);
/* Starts a fetch and waits for it. A fault is an error here. */
int bb_catalog_fetch(struct bb_catalog *catalog, const struct bb_release *release,
                     struct bb_fetched *fetched, struct bb_error *err);
/* Whether a fetch would find the wheel in the cache. */
bool bb_catalog_is_cached(struct bb_catalog *catalog, const struct bb_release *release);
