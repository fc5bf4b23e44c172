# shellcheck shell=bash
# Fetches programs into a cache of the user's own. Nothing is installed system-wide, so this needs
# no root, and no package gets to start a service.

if ((EUID == 0)); then
    # Root's home is closed to the user that the servers run as.
    cache=${VERIQUEUE_TOOLS_DIR:-/var/cache/veriqueue/tools}
else
    cache=${VERIQUEUE_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/veriqueue/tools}
fi

# shellcheck source=deploy/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# fetch SOURCE PACKAGE...: fills "$cache/SOURCE-<first package>", unless that was done before.
fetch() {
    local source=$1 prefix=$cache/$1-$2
    shift
    (
        umask 022
        mkdir -p "$cache"
        exec 8>"$prefix.lock"
        flock 8
        [[ -e $prefix/.complete ]] && exit
        say "fetching $1 ($source) into $prefix"
        rm -rf "$prefix"
        "fetch_$source" "$prefix" "$@" >"$prefix.log" 2>&1 ||
            die "could not fetch $*: $(tail -n 15 "$prefix.log")"
        touch "$prefix/.complete"
    )
}

fetch_conda() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# Unpacks the packages, and those of their dependencies that the machine lacks.
fetch_debian() {
    local prefix=$1 deb
    shift
    local apt=(apt-get -qq -o Debug::NoLocking=1 -o "Dir::Cache=$prefix/apt"
        -o "Dir::State::Lists=$prefix/apt/lists")
    mkdir -p "$prefix"/apt/{archives,lists}/partial &&
        "${apt[@]}" update &&
        "${apt[@]}" install --download-only --reinstall --no-install-recommends "$@" || return
    for deb in "$prefix"/apt/archives/*.deb; do
        dpkg-deb --extract "$deb" "$prefix" || return
    done
    rm -rf "$prefix/apt"
}

# The first "package" only names the environment; the rest are arguments for pip.
fetch_pip() {
    python3 -m venv "$1" && "$1/bin/pip" install --quiet "${@:3}"
}

# Where the libraries under an unpacked Debian prefix are, as a value for LD_LIBRARY_PATH.
debian_libraries() {
    local machine
    machine=$(uname -m)-linux-gnu
    echo "$1/usr/lib/$machine:$1/lib/$machine"
}

best_source() {
    if have micromamba; then
        echo conda
    elif have apt-get; then
        echo debian
    else
        die "install $1, or install micromamba and this script will fetch it"
    fi
}
