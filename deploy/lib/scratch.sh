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

scratch_servers() {
    VERIQUEUE_SERVERS_DIR=$scratch/servers "$(dirname "${BASH_SOURCE[0]}")/../servers" "$@"
}

remove_scratch() {
    trap '' INT TERM HUP
    scratch_servers remove
    rm -rf "$scratch"
}
