#!/bin/sh
# What runs on either side of a container's engine. An image need have no more than /bin/sh.

# outside ENGINE NAME ARGUMENT...: runs the container, and removes it if the engine fails or on
# SIGTERM, which this script also gets when the worker dies.
outside() {
    engine=$1 name=$2
    shift 2
    trap 'stopped=1' TERM
    exec 3<&0
    "$engine" run --name "$name" "$@" <&3 3<&- &
    [ -z "$stopped" ] && wait $! && return
    code=$?
    # Twice, because the engine may still have been creating it.
    "$engine" rm --force "$name" >/dev/null 2>&1
    [ -z "$stopped" ] || kill $! 2>/dev/null
    wait
    "$engine" rm --force "$name" >/dev/null 2>&1
    return "$code"
}

# probe: prints the first line of the user map, PATH, LANG, and whether checkout.sh could run here.
probe() {
    read -r inner outer _ </proc/self/uid_map
    printf '%s\n' "$inner $outer" "$PATH" "$LANG"
    if command -v bash >/dev/null && command -v git >/dev/null; then echo git; else echo none; fi
}

# The engine passes each NAME=value as BISECTBOT_0, BISECTBOT_1 and so on. That keeps them off its
# command line, and keeps a step's PATH or HOME from steering the engine itself.
export_variables() {
    set -- 0
    while eval "set -- $1 \"\$BISECTBOT_$1\"" && [ -n "$2" ]; do
        unset "BISECTBOT_$1"
        command export "${2?}"
        set -- $(($1 + 1))
    done
}

become_step() {
    # The input closes when the worker asks, and also if it and the engine's client are killed.
    read -r bisectbot_pid _ </proc/self/stat
    ( (
        trap '' TERM HUP
        read -r _ <&3
        echo stopped >>"$1"
        kill -9 "$bisectbot_pid" 0
    ) >/dev/null 2>&1 &)
    [ "$3" = apart ] || exec 2>&1
    cd "$2" || exit
    shift 3
    export_variables
    if [ "$1 $2 $3" = "bash -eo pipefail" ] && ! command -v bash >/dev/null; then
        shift 3
        # shellcheck disable=SC3040 # BusyBox's sh has it.
        (set -o pipefail) 2>/dev/null && set -- -o pipefail "$@"
        set -- /bin/sh -e "$@"
    fi
    command -v "$1" >/dev/null || { echo "the image has no $1" && exit 1; }
    printf '\036'
    exec "$@" 3<&-
}

# inside FILE DIR merged|apart COMMAND...: writes the command's exit code to FILE and exits with 0,
# so that any other exit is the engine's.
inside() {
    trap : TERM INT HUP
    exec 3<&0 </dev/null
    (become_step "$@")
    echo $? >>"$1"
}

"$@"
