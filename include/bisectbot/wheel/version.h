/* The language of Python packages: versions (PEP 440), requirements (PEP 508) and wheel names. */
#pragma once

#include "bisectbot/base/text.h"

bool bb_version_valid(const char *version);
/* Below, at or above 0. Texts that are no versions sort first, by their bytes. */
int bb_version_compare(const char *a, const char *b);
/* The canonical spelling, or NULL if it is no version. */
const char *bb_version_normalize(struct bb_arena *arena, const char *version);
/* Without the local part: 2.3.0.dev20240309 for 2.3.0.dev20240309+cpu. */
const char *bb_version_public(struct bb_arena *arena, const char *version);
/* Whether it has a dev, a, b or rc part. */
bool bb_version_is_prerelease(const char *version);
/* Whether each night's wheel may have this same version, as NumPy's have 2.5.0.dev0. */
bool bb_version_is_reused(const char *version);
/* The commit in a local part such as +git20240309.1a2b3c4 or +g1a2b3c4, or NULL. */
const char *bb_version_commit(struct bb_arena *arena, const char *version);
/* The YYYYMMDD that a nightly's version carries (dev20240309, rc20260629, +git20240309), or 0. */
int bb_version_date(const char *version);
/* Whether it meets every one of the specifiers, as in ">=2.1, !=2.2.*". Pre-releases count like
 * any other version, and a specifier that cannot be read is not met. */
bool bb_version_matches(const char *version, const char *specifiers);

/* A project's name as indexes spell it: lower case, with single dashes. */
const char *bb_package_normalize(struct bb_arena *arena, const char *name);
/* Whether it is a well-formed name, which cannot be taken for an option or a path. */
bool bb_package_valid(const char *name);

struct bb_requirement {
    const char *package;    /* normalized */
    const char *specifiers; /* "" if it names no version */
    const char *marker;     /* NULL if there is none */
};

struct bb_requirements {
    struct bb_requirement *items;
    size_t len, cap;
};

/* Reads `torch[extra] (==2.1.0) ; python_version < "3.12"`. */
bool bb_requirement_parse(struct bb_arena *arena, const char *text,
                          struct bb_requirement *requirement);

struct bb_wheel_name {
    const char *package, *version; /* normalized */
    const char *build;             /* "" without a build tag */
    struct bb_texts tags;          /* each PYTHON-ABI-PLATFORM */
    struct bb_texts platforms;
};

bool bb_wheel_name_parse(struct bb_arena *arena, const char *file_name, struct bb_wheel_name *name);
/* Whether a wheel's platform tag serves `wanted`, which may leave out the system's version:
 * linux_x86_64 is served by manylinux_2_28_x86_64, and macosx_arm64 by macosx_11_0_universal2. */
bool bb_platform_serves(const char *tag, const char *wanted);
