/* What the tests of git/ share. */
#pragma once

#include "support.h"

/* As fixture_shell, in a repository that it makes if need be. `put FILE TEXT` writes a file, and
 * `save NAME` commits everything and tags it NAME. */
const char *git_shell(struct fixture *fixture, const char *repo, const char *script);
const char *git_id(struct fixture *fixture, const char *repo, const char *ref);
