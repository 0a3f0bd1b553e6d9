#!/usr/bin/env bash
# The action's first step. It finds, fetches or builds the program, and prepares the sandbox.
set -euo pipefail
source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# A job's container may run as root, and may have no sudo.
as_root() {
    if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# Nothing here is fatal: bisectbot says for itself what it lacks, and how to go on without it.
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
    missing=()
    for entry in bwrap:bubblewrap git:git curl:curl; do
        command -v "${entry%:*}" >/dev/null || missing+=("${entry#*:}")
    done
    install=(env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${missing[@]}")
    # The package lists of a hosted image are recent enough as a rule, and updating them is slow.
    if ((${#missing[@]})) && ! as_root "${install[@]}" >/dev/null 2>&1; then
        { as_root apt-get update -qq && as_root "${install[@]}"; } ||
            echo "::warning::Could not install ${missing[*]}."
    fi
    # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs.
    switch=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
    if [[ -e $switch ]] && ! as_root tee "$switch" <<<0 >/dev/null; then
        echo "::warning::Could not allow user namespaces, so the sandbox may not start."
    fi
fi

if [[ -n ${BINARY:-} ]]; then
    program=$(realpath -ms "$(command -v "$BINARY" || echo "$BINARY")")
elif "$source_dir/tools/release.sh" fetch "$RUNNER_TEMP/bisectbot-release"; then
    program=$RUNNER_TEMP/bisectbot-release/bin/bisectbot
else
    echo "Building bisectbot from its source, which takes some minutes."
    "$source_dir/dev" build
    program=$source_dir/build/bisectbot
fi

# These paths are worked out here because in a container `runner.temp` names a folder of the host.
{
    echo "program=$program"
    echo "state=$(realpath -ms "${STATE:-$RUNNER_TEMP/bisectbot}")"
} >>"$GITHUB_OUTPUT"
