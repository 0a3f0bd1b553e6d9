# shellcheck shell=bash
# Read by the shell of a traced test.run, before the script. It makes every Python that the script
# starts import the sitecustomize.py beside this file.
bisect_start_trace() {
    local here=${BASH_SOURCE[0]%/*} folder=$TMPDIR/bisectbot-trace name program
    rm -rf "$folder" && mkdir "$folder" && : >"$folder/lines" || return
    # A script may give Python a PYTHONPATH of its own, so a wrapper puts ours back. The wrapper
    # leaves PATH as it was, or a launcher such as pyenv's would find it again.
    for name in python python3 python3.{8..20} pytest py.test torchrun; do
        program=$(type -P "$name") || continue
        # shellcheck disable=SC2016
        printf '#!%s\nPATH=${PATH//"${0%%/*}:"} PYTHONPATH=%q${PYTHONPATH:+:$PYTHONPATH} exec %q "$@"\n' \
            "$BASH" "$here" "$program" >"$folder/$name" || return
        chmod +x "$folder/$name"
    done
    export BISECT_TRACE=$folder/lines PATH=$folder:$PATH PYTHONPATH=$here${PYTHONPATH:+:$PYTHONPATH}
}
bisect_start_trace
