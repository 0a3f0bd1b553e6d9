/* The packages, tools and commits that a log names. Zeroed, it is empty. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/log/reader.h"

/* How much a line says about what the job ran with. The latest of the surest lines wins. */
enum bb_certainty {
    BB_SEEN_WANTED,
    BB_SEEN_FETCHED,
    BB_SEEN_NAMED,
    BB_SEEN_INSTALLED,
};

struct bb_package {
    const char *name;
    char version[80], missing[80], commit[41];
    enum bb_certainty certainty;
    const char *folder;      /* where a copy was before the job installed anything */
    const char *old_version; /* that copy's */
    bool in_environment;     /* an installer names it, so it is no tool such as gcc */
    bool installed, built;   /* by this job; from a checkout of its own */
};

struct bb_inventory {
    struct bb_arena arena;
    BB_VEC(struct bb_package) packages;
    struct bb_map by_name;
    struct bb_texts sites; /* the folders in which the installer finds packages */
};

/* NULL past the limit on packages. The pointer lasts until the next call. */
struct bb_package *bb_inventory_package(struct bb_inventory *inventory, const char *name);
struct bb_package *bb_inventory_version(struct bb_inventory *inventory, const char *name,
                                        const char *version, enum bb_certainty certainty);
/* Notes the folder that holds the package's present version. */
void bb_inventory_folder(struct bb_inventory *inventory, struct bb_package *package,
                         const char *folder);
void bb_inventory_finish(const struct bb_inventory *inventory, struct bb_arena *arena,
                         struct bb_reading *reading);
void bb_inventory_release(struct bb_inventory *inventory);
