#include "archive.h"

#include "bisectbot/base/map.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    FIELDS_MAX = 20000
};

static const char *const version_modules[] = {"version.py", "_version.py", "_version_meson.py"};

/* At the start of a line, with or without an annotation: `git_version = '...'`. */
#define ASSIGNED(names)                                                                            \
    "(?m)^(?:" names ")[ \\t]*(?::[^=\\n]*)?=(?:[ \\t]*\\w+[ \\t]*=)?[ \\t]*"                      \
    "['\"]g?([0-9a-fA-F]{7,64})['\"]"

static const char *const commit_patterns[] = {
    ASSIGNED("git_version|__git_version__"),          /* PyTorch and its libraries, pandas */
    ASSIGNED("git_revision"),                         /* NumPy, SciPy */
    ASSIGNED("_git_hash"),                            /* JAX */
    ASSIGNED("__commit_id__|commit_id"),              /* setuptools-scm */
    "(?m)^ \"full-revisionid\": \"([0-9a-f]{40})\",", /* Versioneer */
};

const char *bb_commit_in_module(struct bb_arena *arena, const char *source)
{
    for (size_t i = 0; i < BB_COUNT(commit_patterns); i++) {
        const char *commit = bb_regex_capture(arena, commit_patterns[i], source);
        if (commit)
            return bb_text_lower(arena, commit);
    }
    return NULL;
}

static const char *field_value(struct bb_arena *arena, const char *start, size_t len,
                               const char *name)
{
    size_t skip = strlen(name);
    if (len < skip || strncasecmp(start, name, skip) != 0)
        return NULL;
    char *value = bb_text_utf8(arena, start + skip, len - skip);
    for (char *at = value; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    return bb_text_trim(arena, value);
}

/* A field runs on over the lines that start with white space. */
static size_t field_len(const char *start)
{
    size_t len = strcspn(start, "\n");
    while (start[len] && (start[len + 1] == ' ' || start[len + 1] == '\t'))
        len += 1 + strcspn(start + len + 1, "\n");
    return len;
}

/* Any address on a public forge leads to the repository; on another host, only a labelled one. */
static void consider_address(struct bb_arena *arena, const char *field, struct bb_wheel_info *info,
                             bool *labelled)
{
    const char *source = bb_regex_capture(
        arena,
        "(?i)^(?:source(?:[ _-]?code)?|repo(?:sitory)?|code|git(?:hub|lab)?)\\s*,\\s*https?://"
        "([\\w.-]+(?::\\d+)?(?:/\\w[\\w.-]*)+?)(?:\\.git)?(?:/(?:-|tree|blob)/\\S*)?/*$",
        field);
    const char *forge = bb_regex_capture(
        arena,
        "(?i)https?://(?:www\\.)?((?:github\\.com|gitlab\\.com|codeberg\\.org|bitbucket\\.org)"
        "/(?!sponsors/|orgs/)\\w[\\w.-]*/\\w[\\w.-]*?)(?:\\.git)?(?:[/#?]|$)",
        field);
    if (!*labelled && (source || (forge && !info->repository)))
        info->repository = bb_text_format(arena, "https://%s", source ? source : forge);
    *labelled |= source != NULL;
}

bool bb_metadata_parse(struct bb_arena *arena, const char *text, struct bb_wheel_info *info)
{
    const char *at = text;
    bool labelled = false;
    for (size_t count = 0; *at && *at != '\n' && *at != '\r'; count++) {
        size_t len = field_len(at);
        const char *name = field_value(arena, at, len, "Name:");
        const char *version = field_value(arena, at, len, "Version:");
        const char *requirement = field_value(arena, at, len, "Requires-Dist:");
        const char *address = field_value(arena, at, len, "Project-URL:");
        if (address || (address = field_value(arena, at, len, "Home-page:")))
            consider_address(arena, address, info, &labelled);
        if (count == FIELDS_MAX)
            return false;
        if (name && !info->package)
            info->package = bb_package_normalize(arena, name);
        if (version && !info->version)
            info->version = version;
        if (requirement)
            BB_PUSH(arena, &info->requires, requirement);
        at += len + (at[len] == '\n');
    }
    return info->package && info->version;
}

struct import {
    const char *name;
    size_t modules;
    int likelihood;
};

static int compare_imports(const void *left, const void *right)
{
    const struct import *a = left, *b = right;
    if (a->likelihood != b->likelihood)
        return b->likelihood - a->likelihood;
    if (a->modules != b->modules)
        return a->modules < b->modules ? 1 : -1;
    return strcmp(a->name, b->name);
}

static int likelihood(struct bb_arena *arena, const char *name, const char *package)
{
    static const char *const unlikely[] = {"test", "tests", "docs", "examples", "benchmarks"};
    if (!strcmp(bb_package_normalize(arena, name), package))
        return 2;
    for (size_t i = 0; i < BB_COUNT(unlikely); i++)
        if (!strcmp(name, unlikely[i]))
            return 0;
    return name[0] != '_';
}

/* The length of the top-level name under which the path is imported, or 0. */
static size_t import_len(const char *path)
{
    if (!path || !(bb_text_ends(path, ".py") || bb_text_ends(path, ".so")))
        return 0;
    size_t len = strspn(path, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return path[len] == '/' || (path[len] == '.' && !strchr(path, '/')) ? len : 0;
}

static struct bb_texts list_imports(struct bb_arena *arena, const struct bb_archive *archive,
                                    const char *package)
{
    BB_VEC(struct import) imports = {0};
    struct bb_map places = {0};
    struct bb_texts names = {0};
    for (size_t i = 0; i < archive->names.len; i++) {
        const char *path = bb_archive_installed(archive->names.items[i]);
        size_t len = import_len(path);
        if (!len)
            continue;
        size_t *place = bb_map_insert(arena, &places, path, len);
        if (!imports.items || !*place) {
            const char *name = bb_text_slice(arena, path, len);
            BB_PUSH(arena, &imports, (struct import){name, 0, likelihood(arena, name, package)});
            *place = imports.len;
        }
        imports.items[*place - 1].modules++;
    }
    if (imports.len)
        qsort(imports.items, imports.len, sizeof(*imports.items), compare_imports);
    BB_EACH (const struct import, import, &imports)
        BB_PUSH(arena, &names, import->name);
    return names;
}

static bool is_version_module(const char *path, const char *import)
{
    if (!path || !bb_text_starts(path, import) || path[strlen(import)] != '/')
        return false;
    for (size_t i = 0; i < BB_COUNT(version_modules); i++)
        if (!strcmp(path + strlen(import) + 1, version_modules[i]))
            return true;
    return false;
}

/* Only the main package counts: another may be vendored, and name another project's commit. */
static int find_commit(struct bb_arena *arena, const struct bb_archive *archive,
                       struct bb_wheel_info *info, struct bb_error *err)
{
    for (size_t i = 0; info->imports.len && !info->commit && i < archive->names.len; i++) {
        const char *name = archive->names.items[i];
        struct bb_bytes source;
        if (!is_version_module(bb_archive_installed(name), info->imports.items[0]))
            continue;
        if (bb_archive_read(arena, archive, name, &source, err) < 0)
            return -1;
        info->commit = source.data ? bb_commit_in_module(arena, source.data) : NULL;
    }
    if (!info->commit)
        info->commit = bb_version_commit(arena, info->version);
    return 0;
}

static int read_info(struct bb_arena *arena, const struct bb_archive *archive,
                     struct bb_wheel_info *info, struct bb_error *err)
{
    struct bb_bytes metadata;
    *info = (struct bb_wheel_info){0};
    if (bb_archive_read(arena, archive, bb_path_join(arena, archive->dist_info, "METADATA"),
                        &metadata, err) < 0)
        return -1;
    if (!metadata.data || !bb_metadata_parse(arena, metadata.data, info))
        return bb_fail(err, "its METADATA lacks a name or a version, or has over %d fields",
                       FIELDS_MAX);
    info->imports = list_imports(arena, archive, info->package);
    return find_commit(arena, archive, info, err);
}

int bb_archive_info(struct bb_arena *arena, const struct bb_archive *archive,
                    struct bb_wheel_info *info, struct bb_error *err)
{
    /* The members that are read should not outlive this call. */
    struct bb_arena scratch = {0};
    struct bb_wheel_info found;
    int status = read_info(&scratch, archive, &found, err);
    if (status == 0)
        *info = (struct bb_wheel_info){
            .package = bb_text_copy(arena, found.package),
            .version = bb_text_copy(arena, found.version),
            .commit = bb_text_copy(arena, found.commit),
            .repository = bb_text_copy(arena, found.repository),
            .imports = bb_texts_copy(arena, &found.imports),
            .requires = bb_texts_copy(arena, &found.requires),
        };
    bb_arena_release(&scratch);
    return status;
}

int bb_wheel_read(struct bb_arena *arena, const char *path, struct bb_wheel_info *info,
                  struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_archive archive;
    int status = bb_archive_open_file(&scratch, path, ZIP_RDONLY, &archive, err);
    if (status == 0)
        status = bb_archive_info(arena, &archive, info, err);
    bb_archive_close(&archive);
    bb_arena_release(&scratch);
    return status < 0 ? bb_error_wrap(err, "it is not a usable wheel") : 0;
}
