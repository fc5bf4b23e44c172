# shellcheck shell=bash
# Servers that last as long as the script that asks for them.

# Makes the folder $scratch, which the servers' user can reach. Call remove_scratch on exit.
make_scratch() {
    scratch=$(mktemp -d /tmp/veriqueue-XXXXXX)
    chmod 711 "$scratch"
    # Without these a signal would skip the trap on EXIT.
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
}

# servers_in FOLDER ARGUMENT...
servers_in() { VERIQUEUE_SERVERS_DIR=$1 "$(dirname "${BASH_SOURCE[0]}")/../servers" "${@:2}"; }

scratch_servers() { servers_in "$scratch/servers" "$@"; }

# Also removes any pair that a test started in a folder of its own here.
remove_scratch() {
    trap '' INT TERM HUP
    local addresses
    for addresses in "$scratch"/*/addresses; do
        [[ ! -e $addresses ]] || servers_in "${addresses%/*}" remove
    done
    rm -rf "$scratch"
}
