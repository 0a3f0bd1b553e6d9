#include "inventory.h"

#include <stdio.h>
#include <string.h>

enum {
    PACKAGES_MAX = 5000,
    NAME_BYTES = 100,
    FOLDER_BYTES_MAX = 400,
    SITES_MAX = 16,
};

/* Projects that go by another name than their package. */
static const struct bb_mention aliases[] = {
    {"pytorch", "torch"}, {"pt", "torch"}, {"ptvision", "torchvision"}, {"cpython", "python"}};

static void normalise(const char *name, char out[NAME_BYTES])
{
    size_t len = 0;
    for (; len < NAME_BYTES - 1 && name[len]; len++) {
        out[len] = name[len];
        if (name[len] >= 'A' && name[len] <= 'Z')
            out[len] = (char)(name[len] - 'A' + 'a');
        if (name[len] == '_' || name[len] == '.')
            out[len] = '-';
    }
    out[len] = '\0';
    for (size_t i = 0; i < BB_COUNT(aliases); i++)
        if (bb_text_equal(out, aliases[i].name))
            (void)snprintf(out, NAME_BYTES, "%s", aliases[i].value);
}

const char *bb_mentions_find(const struct bb_mentions *mentions, const char *name)
{
    char wanted[NAME_BYTES];
    normalise(name, wanted);
    BB_EACH (const struct bb_mention, mention, mentions)
        if (bb_text_equal(mention->name, wanted))
            return mention->value;
    return NULL;
}

struct bb_package *bb_inventory_package(struct bb_inventory *inventory, const char *name)
{
    char key[NAME_BYTES];
    normalise(name, key);
    const size_t *index = bb_map_find(&inventory->by_name, key, strlen(key));
    if (index)
        return &inventory->packages.items[*index];
    if (inventory->packages.len == PACKAGES_MAX)
        return NULL;
    *bb_map_insert(&inventory->arena, &inventory->by_name, key, strlen(key)) =
        inventory->packages.len;
    BB_PUSH(&inventory->arena, &inventory->packages,
            (struct bb_package){.name = bb_text_copy(&inventory->arena, key)});
    return &inventory->packages.items[inventory->packages.len - 1];
}

struct bb_package *bb_inventory_version(struct bb_inventory *inventory, const char *name,
                                        const char *version, enum bb_certainty certainty)
{
    struct bb_package *package = bb_inventory_package(inventory, name);
    if (package && certainty >= package->certainty) {
        size_t len = strnlen(version, sizeof(package->version) - 1);
        memcpy(package->version, version, len);
        package->version[len] = '\0';
        package->certainty = certainty;
    }
    return package;
}

void bb_inventory_folder(struct bb_inventory *inventory, struct bb_package *package,
                         const char *folder)
{
    if (!package || package->folder || package->installed || strlen(folder) > FOLDER_BYTES_MAX)
        return;
    package->folder = bb_text_utf8(&inventory->arena, folder, strlen(folder));
    package->old_version = bb_text_copy(&inventory->arena, package->version);
    if (inventory->sites.len < SITES_MAX)
        bb_texts_add(&inventory->arena, &inventory->sites, package->folder);
}

static void add(struct bb_arena *arena, struct bb_mentions *mentions, const char *name,
                const char *value)
{
    if (value && *value)
        BB_PUSH(arena, mentions,
                (struct bb_mention){bb_text_utf8(arena, name, strlen(name)),
                                    bb_text_utf8(arena, value, strlen(value))});
}

void bb_inventory_finish(const struct bb_inventory *inventory, struct bb_arena *arena,
                         struct bb_reading *reading)
{
    BB_EACH (const struct bb_package, package, &inventory->packages) {
        bool superseded = package->built || !bb_text_equal(package->old_version, package->version);
        add(arena, &reading->versions, package->name, package->version);
        if (package->in_environment)
            add(arena, &reading->installed, package->name, package->version);
        add(arena, &reading->missing, package->name, package->missing);
        add(arena, &reading->commits, package->name, package->commit);
        if (superseded)
            add(arena, &reading->old_copies, package->name, package->folder);
        if (package->installed && inventory->sites.len == 1)
            add(arena, &reading->installed_in, package->name, inventory->sites.items[0]);
    }
}

void bb_inventory_release(struct bb_inventory *inventory)
{
    bb_arena_release(&inventory->arena);
    *inventory = (struct bb_inventory){0};
}
