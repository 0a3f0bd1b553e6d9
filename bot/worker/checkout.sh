#!/bin/bash
# What the worker does to a work tree. A step may have left anything there, hooks and links
# included, so this runs in the sandbox. Exit 125 means that the candidate cannot be tested.
set -eo pipefail
shopt -s inherit_errexit
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_OPTIONAL_LOCKS=0 LC_ALL=C

# A new .git around the old index, whose record of the files spares the unchanged ones.
renew_git() {
    local template=$1 entry stale=()
    if [[ -L .git || -f .git ]]; then rm -f .git; fi
    for entry in .git/*; do
        [[ $entry == .git/index || $entry == .git/modules ]] || stale+=("$entry")
    done
    rm -rf -- "${stale[@]}"
    cp -R -- "$template/." .git
}

# checkout DIR TEMPLATE COMMIT KEEP, where KEEP is a file of patterns
checkout() {
    local dir=$1 template=$2 commit=$3 keep
    mapfile -t keep <"$4"
    local clean=(git clean -qffdx "${keep[@]/#/--exclude=}")
    if [[ -L $dir || ! -d $dir ]]; then
        rm -f -- "$dir"
        mkdir -p -- "$dir"
    fi
    cd -- "$dir"
    renew_git "$template"
    if ! { git read-tree --reset -u "$commit" && "${clean[@]}"; } 2>/dev/null; then
        # A damaged index, or the read-only folders that some build tools leave.
        rm -rf .git/index
        chmod -R u+rwX . || true
        git read-tree --reset -u "$commit"
        "${clean[@]}"
    fi
}

# skip DIR NAME PATH: leaves a submodule empty, even if a step runs `git submodule update`.
skip() {
    cd -- "$1"
    git config "submodule.$2.update" none
    [[ ! -d $3 ]] || find "./$3" -mindepth 1 -delete
}

# discard DIR STAMP: removes and lists what a step that was cut short may have half written.
discard() {
    [[ -d $1 ]] || return 0
    find "$1" -name .git -prune -o -type f -cnewer "$2" -printf '%P\0' -exec rm -f -- {} +
}

# adapt DIR [edit PATH CONTENTS | link PATH COMMIT | patch PATH -]...
adapt() {
    cd -- "$1"
    shift
    while (($#)); do
        case $1 in
        edit)
            [[ $2 != */* ]] || mkdir -p -- "${2%/*}"
            cat -- "$3" >"$2"
            ;;
        link) git update-index --add --replace --cacheinfo 160000 "$3" "$2" ;;
        patch) git apply --whitespace=nowarn -- "$2" || exit 125 ;;
        esac
        shift 3
    done
}

# inventory DIR [START]...: a sorted line for each file and folder, with what tells a change in it.
inventory() {
    local starts=("${@:2}")
    (($# > 1)) || starts=(.)
    # A start that is missing is simply not listed.
    { (cd -- "$1" && find "${starts[@]}" -type d -printf 'd/%p\0' -o -printf '%y %m %s %T@/%p\0') \
        2>/dev/null || true; } | sort -z
}

# remove_listed DIR: removes what the lines of an inventory on the standard input name.
remove_listed() {
    cut -zd/ -f2- | (cd -- "$1" && xargs -0r rm -rf --)
}

# Some build tools leave read-only folders.
open_folders() {
    find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null || true
}

# merge FROM TO: copies what is missing or older in TO.
merge() {
    open_folders "$2"
    cp -auf --reflink=auto -- "$1/." "$2"
}

# mirror FROM TO [PATHS]: makes TO equal FROM and copies only what differs. With PATHS, a file that
# lists some, it removes nothing outside those.
mirror() {
    local paths=()
    if [[ $3 ]]; then
        mapfile -d '' paths <"$3"
        ((${#paths[@]})) || return 0
        paths=("${paths[@]/#/./}")
    fi
    open_folders "$2"
    comm -z -13 <(inventory "$1" "${paths[@]}") <(inventory "$2" "${paths[@]}") | remove_listed "$2"
    cp -auf --reflink=auto -- "$1/." "$2"
}

# copy_out FROM TO PATHS: copies the paths that the file PATHS lists.
copy_out() {
    cd -- "$1"
    xargs -0r -a "$3" cp -a --reflink=auto --parents -t "$2" --
}

# survey DIR INNER: the inventory of a work tree, apart from .git and the tree INNER inside it.
survey() {
    [[ $2 != "$1"/* ]] || mkdir -p -- "$2"
    inventory "$1" . \( -name .git -o -path ".${2#"$1"}" \) -prune -o
}

# rewind DIR INNER SURVEY: removes what is new or changed since the survey. Exit 125 means that
# something of the survey is missing now.
rewind() {
    comm -z -13 "$3" <(survey "$1" "$2") | remove_listed "$1"
    cmp -s "$3" <(survey "$1" "$2") || exit 125
}

untracked() {
    git -C "$1" ls-files -z --others --directory
}

# record DIR [PATHSPEC]...: prints the id of a tree that holds the files as they are now.
record() {
    cd -- "$1"
    shift
    # With a newer time on the index, git would trust it over an edit made in the same second.
    cp -p .git/index .git/recorded
    export GIT_INDEX_FILE=.git/recorded
    git -c advice.addIgnoredFile=false add -A -- . "$@" 2>/dev/null || (($? == 1))
    git write-tree
}

# changes TREE DIR [PATHSPEC]...: prints what changed since `record` gave TREE.
changes() {
    local after
    after=$(record "${@:2}")
    git -C "$2" diff-tree -p --binary "$1" "$after"
}

"$@"
