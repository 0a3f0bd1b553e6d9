# shellcheck shell=bash
# The tools that move a lock file's packages. relock.c adds the calls.
# PYTHON is test.python, LIMITS has requirements such as "httpx<=0.27.2", and FREE has the names of
# the other packages that may move.
set -eu
export UV_PYTHON=$PYTHON NO_COLOR=1

# Hands back the files that the tools have written.
keep() {
    for file; do
        mkdir -p "$BISECT_OUT/$(dirname "./$file")"
        cp "./$file" "$BISECT_OUT/$file"
    done
}

# Runs uv lock, uv pip compile or pip-compile. Older versions ignore a limit beside --upgrade, so
# each package is named.
upgrade() {
    local moves=(${FREE[@]+"${FREE[@]}"} ${LIMITS[@]+"${LIMITS[@]}"})
    "$@" --quiet ${moves[@]+"${moves[@]/#/--upgrade-package=}"}
}

# Poetry takes limits only from pyproject.toml, so they are there for a moment. Locking once more
# keeps the versions, and records the hash of the real file.
upgrade_poetry() {
    local saved
    saved=$(mktemp)
    cp pyproject.toml "$saved"
    [ ${#LIMITS[@]} = 0 ] || poetry add --lock --no-interaction --group bisectbot "${LIMITS[@]}"
    [ ${#FREE[@]} = 0 ] || poetry update --lock --no-interaction
    cp "$saved" pyproject.toml
    poetry lock --no-interaction
}

# For files that people write: pip finds versions that go together, and installs nothing.
resolve() {
    local limits
    limits=$(mktemp)
    printf '%s\n' ${LIMITS[@]+"${LIMITS[@]}"} >"$limits"
    "$PYTHON" -m pip install --quiet --dry-run --ignore-installed \
        --report "$BISECT_OUT/report.json" --constraint "$limits" "${@/#/--requirement=}"
}
