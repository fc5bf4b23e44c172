# shellcheck shell=bash disable=SC2154
# Puts the programs that tests and lints need on PATH. Source packages.sh first.

# conda-forge's prometheus comes without it.
need_promtool() {
    have promtool && return
    have apt-get || die "install promtool, which comes with Prometheus"
    fetch debian prometheus
    PATH=$PATH:$cache/debian-prometheus/usr/bin
}

# The driver and the browser must be of one version, so both are fetched if either is missing.
need_chromium() {
    have chromium && have chromedriver && return
    have apt-get || die "install chromium and chromedriver"
    fetch debian chromium chromium-common chromium-driver
    local prefix=$cache/debian-chromium
    launcher "$prefix" usr/lib/chromium/chromium
    launcher "$prefix" usr/bin/chromedriver
    PATH=$prefix/launchers:$PATH
}

need_pgbouncer() {
    have pgbouncer && return
    have apt-get || die "install pgbouncer"
    fetch debian pgbouncer
    launcher "$cache/debian-pgbouncer" usr/sbin/pgbouncer
    PATH=$cache/debian-pgbouncer/launchers:$PATH
}

# launcher PREFIX PROGRAM: runs an unpacked program with the libraries unpacked beside it.
launcher() {
    local script=$1/launchers/${2##*/}
    [[ -x $script ]] && return
    mkdir -p "$1/launchers"
    printf '#!/bin/sh\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
        "$(debian_libraries "$1"):$1/usr/lib/$(uname -m)-linux-gnu/pulseaudio" "$1/$2" >"$script"
    chmod 755 "$script"
}

# need_python NAME FILE...: a virtual environment with the requirements in the files.
need_python() {
    local name file arguments=()
    name=$1-$(cat "${@:2}" | cksum | cut -d ' ' -f 1)
    for file in "${@:2}"; do arguments+=(--requirement "$file"); done
    have python3 || die "install Python 3.11 or later"
    fetch pip "$name" "${arguments[@]}"
    PATH=$cache/pip-$name/bin:$PATH
}
