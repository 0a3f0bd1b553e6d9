#!/usr/bin/env bash
# The release archive: the program, the shared libraries that it needs, and their licences.
#
#   release.sh pack PROGRAM ARCHIVE   Make the archive, on Debian or Ubuntu
#   release.sh record ARCHIVE URL     Write release.txt, which ties the archive to this source
#   release.sh fetch FOLDER           Unpack the archive that release.txt names, if it is sound
set -euo pipefail
export LC_ALL=C
source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

die() {
    echo "$*" >&2
    exit 1
}

hash_of() {
    sha256sum | cut -d' ' -f1
}

# Actions gives an action its files without git's history, so the files themselves are hashed.
source_hash() {
    cd "$source_dir"
    find CMakeLists.txt bot cmake config include -name __pycache__ -prune -o -type f -print0 |
        sort -z | xargs -0 sha256sum | hash_of
}

pack() {
    local root=$scratch/bisectbot name path package
    mkdir -p "$root"/{bin,lib,licenses}
    strip -o "$root/bin/bisectbot" "$1"
    # Unlike a RUNPATH, an RPATH also finds the libraries' own libraries.
    patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$root/bin/bisectbot"
    ldd "$1" | awk '$2 == "=>" {print $1, $3}' >"$scratch/libraries"
    # dpkg knows a library under either /lib or /usr/lib.
    sed 's|.*/\(.*/\)|*/\1|' "$scratch/libraries" | xargs dpkg-query -S >"$scratch/owners"
    while read -r name path; do
        package=$(grep -F -m 1 "/$name" "$scratch/owners" | cut -d: -f1)
        # The C library has to match the machine's own loader.
        [[ $package == libc6 ]] && continue
        cp -L "$path" "$root/lib/$name"
        cp -L "/usr/share/doc/$package/copyright" "$root/licenses/$package"
        dpkg-query -W -f "$name: \${source:Package} \${source:Version}\n" "$package" >>"$scratch/sources"
    done <"$scratch/libraries"
    # The C++ headers that are compiled into the program leave no library to find.
    cp -L /usr/share/doc/libtomlplusplus-dev/copyright "$root/licenses/libtomlplusplus-dev"
    cp -RL /usr/share/common-licenses "$root/licenses/"
    {
        echo "These libraries are unchanged. Each comes from the source package named beside it, in"
        sed -n 's/^PRETTY_NAME="\(.*\)"/\1./p' /etc/os-release
        sort "$scratch/sources"
    } >"$root/licenses/SOURCES"
    tar -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner -czf "$2" bisectbot
}

record() {
    printf '%s %s %s %s\n' "$(source_hash)" "$(uname -m)" "$(hash_of <"$1")" "$2" \
        >"$source_dir/release.txt"
}

fetch() {
    local source machine hash url
    [[ -f $source_dir/release.txt ]] || die "This version of the action is not a release."
    read -r source machine hash url <"$source_dir/release.txt"
    [[ $source == "$(source_hash)" ]] || die "The source has changed since the release."
    [[ $machine == "$(uname -m)" ]] || die "The release is for $machine."
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 \
        --output "$scratch/archive" "$url" || die "The release could not be downloaded."
    [[ $(hash_of <"$scratch/archive") == "$hash" ]] ||
        die "$url does not have the hash in release.txt, so it was not unpacked."
    mkdir -p "$1"
    tar -C "$1" --strip-components=1 --no-same-owner -xzf "$scratch/archive"
    "$1/bin/bisectbot" --version || die "The release needs a newer C library than this machine has."
}

case ${1:-}:$# in
pack:3 | record:3 | fetch:2) "$@" ;;
*) die "$(sed -n 's/^#   /usage: /p' "${BASH_SOURCE[0]}")" ;;
esac
