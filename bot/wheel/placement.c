/* An overlay stands in for a build, so wherever a build might package a change differently, the
 * answer here is a refusal. A change to a file that the wheel does not ship is passed over. */
#include "placement.h"

#include "bisectbot/base/map.h"

#include <stdlib.h>
#include <string.h>

/* The wheel as it is installed. A folder's key ends in a slash. */
struct layout {
    struct bb_arena *arena;
    const struct bb_archive *archive;
    struct bb_map members; /* files and folders, to 1 + the index of a member there */
    struct bb_map kinds;   /* "folder/" and ".extension", joined */
};

static const char *folder_of(struct bb_arena *arena, const char *path)
{
    return bb_text_slice(arena, path, (size_t)(bb_path_name(path) - path));
}

static const char *kind_of(struct bb_arena *arena, const char *path)
{
    const char *extension = strrchr(bb_path_name(path), '.');
    return bb_text_format(arena, "%s%s", folder_of(arena, path), extension ? extension : ".");
}

static void survey(struct layout *layout)
{
    for (size_t i = 0; i < layout->archive->names.len; i++) {
        const char *path = bb_archive_installed(layout->archive->names.items[i]);
        if (!path)
            continue;
        const char *kind = kind_of(layout->arena, path);
        bb_map_insert(layout->arena, &layout->kinds, kind, strlen(kind));
        *bb_map_insert(layout->arena, &layout->members, path, strlen(path)) = i + 1;
        for (const char *at = path; (at = strchr(at, '/'));)
            *bb_map_insert(layout->arena, &layout->members, path, (size_t)(++at - path)) = i + 1;
    }
}

static bool has(const struct bb_map *map, const char *key)
{
    return bb_map_find(map, key, strlen(key)) != NULL;
}

/* The length of the path's first part, with its slash. */
static size_t part_len(const char *path)
{
    size_t len = strcspn(path, "/");
    return len + (path[len] == '/');
}

/* In pkg/pkg/x.py and pkg/src/pkg/x.py the first pkg is the project's folder, not the package. */
static bool is_project_folder(const struct layout *layout, const char *path)
{
    size_t len = part_len(path);
    const char *rest = path + len;
    if (bb_map_find(&layout->members, path, len + part_len(rest)))
        return false;
    return !strncmp(rest + (bb_text_starts(rest, "src/") ? 4 : 0), path, len);
}

/* src/pkg/x.py is pkg/x.py: the path from its first part that is at the top of the wheel. */
static const char *installed_path(const struct layout *layout, const char *path)
{
    for (const char *at = path; bb_path_is_inside(path) && *at; at += part_len(at))
        if (bb_map_find(&layout->members, at, part_len(at)) && !is_project_folder(layout, at))
            return at;
    return NULL;
}

/* Under NAME.data/purelib/, if that is where the rest of its package is. */
static const char *member_name(const struct layout *layout, const char *path)
{
    const size_t *place = bb_map_find(&layout->members, path, part_len(path));
    const char *other = layout->archive->names.items[*place - 1];
    return bb_text_format(layout->arena, "%.*s%s", (int)(bb_archive_installed(other) - other),
                          other, path);
}

static bool adds(const struct bb_overlay_changes *changes, const char *path)
{
    BB_EACH (const struct bb_overlay_change, change, changes)
        if (!change->before.data && change->after.data && !strcmp(change->path, path))
            return true;
    return false;
}

/* A new file is packaged if its like are, or if it is a module of a new package inside one that
 * is. A forgotten __init__.py leaves a whole folder out of a real build. */
static bool would_be_packaged(const struct layout *layout, const struct bb_overlay_changes *changes,
                              const char *repository_path, const char *path)
{
    struct bb_arena *arena = layout->arena;
    while (!has(&layout->kinds, kind_of(arena, path))) {
        const char *folder = folder_of(arena, repository_path);
        if (!bb_text_ends(path, ".py") || !strchr(path, '/') ||
            has(&layout->members, folder_of(arena, path)) ||
            !adds(changes, bb_text_format(arena, "%s__init__.py", folder)))
            return false;
        repository_path = bb_text_format(arena, "%s.py", bb_path_parent(arena, repository_path));
        path = bb_text_format(arena, "%s.py", bb_path_parent(arena, path));
    }
    return true;
}

static int check_old(const struct layout *layout, const struct bb_placement *placement,
                     const char **problem, struct bb_error *err)
{
    const struct bb_bytes *before = &placement->change->before;
    struct bb_arena scratch = {0};
    struct bb_bytes packed;
    int status = bb_archive_read(&scratch, layout->archive, placement->member, &packed, err);
    if (!packed.data || packed.len != before->len ||
        memcmp(packed.data, before->data, packed.len) != 0)
        *problem = "does not go into the wheel unchanged";
    bb_arena_release(&scratch);
    return status;
}

/* Leaves the member NULL for a file that the wheel does not ship. */
static int place(const struct layout *layout, const struct bb_overlay_changes *changes,
                 struct bb_placement *placement, const char **problem, struct bb_error *err)
{
    const struct bb_overlay_change *change = placement->change;
    const char *path = installed_path(layout, change->path);
    if (!path && !change->in_old_folder && bb_text_ends(change->path, "/__init__.py"))
        *problem = "starts a package that a build might ship";
    if (!path || (change->before.data && !has(&layout->members, path)) ||
        (change->in_old_folder && strchr(path, '/') &&
         !has(&layout->members, folder_of(layout->arena, path))))
        return 0;
    placement->member = member_name(layout, path);
    if (change->before.data)
        return check_old(layout, placement, problem, err);
    if (has(&layout->members, path))
        *problem = "is new, and the build generates a file of that name";
    else if (!would_be_packaged(layout, changes, change->path, path))
        *problem = "is new, and a build might not package it";
    return 0;
}

static int compare_placements(const void *left, const void *right)
{
    const struct bb_placement *a = left, *b = right;
    return strcmp(a->member, b->member);
}

static bool is_removed(const struct bb_placements *placements, const char *member)
{
    struct bb_placement key = {.member = member};
    const struct bb_placement *found =
        bsearch(&key, placements->items, placements->len, sizeof(key), compare_placements);
    return found && !found->change->after.data;
}

/* Without its __init__.py, a build may leave out what remains of a package. */
static bool orphans_files(const struct layout *layout, const struct bb_placements *placements,
                          const struct bb_placement *placement)
{
    if (placement->change->after.data ||
        strcmp(bb_path_name(placement->member), "__init__.py") != 0)
        return false;
    const char *folder = folder_of(layout->arena, placement->member);
    for (size_t i = 0; i < layout->archive->names.len; i++) {
        const char *name = layout->archive->names.items[i];
        if (bb_text_starts(name, folder) && !bb_text_ends(name, "/") &&
            !is_removed(placements, name))
            return true;
    }
    return false;
}

static const char *check_together(const struct layout *layout, struct bb_placements *placements)
{
    if (placements->len)
        qsort(placements->items, placements->len, sizeof(*placements->items), compare_placements);
    BB_EACH (const struct bb_placement, placement, placements) {
        const char *path = placement->change->path;
        if (placement > placements->items && !compare_placements(placement - 1, placement))
            return bb_text_format(layout->arena, "%s and %s have one place in the wheel",
                                  placement[-1].change->path, path);
        if (orphans_files(layout, placements, placement))
            return bb_text_format(layout->arena, "%s is removed from a folder that stays", path);
    }
    return NULL;
}

int bb_placements_find(struct bb_arena *arena, const struct bb_archive *archive,
                       const struct bb_overlay_changes *changes, struct bb_placements *placements,
                       struct bb_error *err)
{
    struct layout layout = {.arena = arena, .archive = archive};
    *placements = (struct bb_placements){0};
    survey(&layout);
    BB_EACH (const struct bb_overlay_change, change, changes) {
        struct bb_placement placement = {.change = change};
        const char *problem = NULL;
        if (!change->before.data && !change->after.data)
            continue;
        if (place(&layout, changes, &placement, &problem, err) < 0)
            return -1;
        if (problem) {
            placements->refusal = bb_text_format(arena, "%s %s", change->path, problem);
            return 0;
        }
        if (placement.member)
            BB_PUSH(arena, placements, placement);
    }
    placements->refusal = check_together(&layout, placements);
    return 0;
}
