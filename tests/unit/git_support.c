#include "git_support.h"

const char *git_shell(struct fixture *fixture, const char *repo, const char *script)
{
    static const char PRELUDE[] =
        "put() { mkdir -p \"$(dirname \"$1\")\"; printf '%b\\n' \"$2\" > \"$1\"; }\n"
        "save() { git add -A; git commit -q --allow-empty -m \"${2:-$1}\"; git tag \"$1\"; }\n";
    return fixture_shell(fixture,
                         bb_text_format(&fixture->arena,
                                        "%s[ -e '%s' ] || git init -q -b main '%s'\ncd '%s'\n%s",
                                        PRELUDE, repo, repo, repo, script));
}

const char *git_id(struct fixture *fixture, const char *repo, const char *ref)
{
    return git_shell(fixture, repo,
                     bb_text_format(&fixture->arena, "git rev-parse '%s^{commit}'", ref));
}
