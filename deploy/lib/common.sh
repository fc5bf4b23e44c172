# shellcheck shell=bash
# What every script here uses.

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 2; }
have() { command -v "$1" >/dev/null; }

port_is_taken() {
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp{,6}
}
