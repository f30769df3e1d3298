# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Debian's Tarantool, with the benchmark's tables that it finds as CSV files in the folder SERVICES_TABLES.
# The address is HOST:PORT, and $state/pid holds its process id.

tarantool_ready_or_gone() {
    grep -qs 'tables take' "$state/server.log" || process_gone "$(<"$state/pid")"
}

service_up() {
    install_packages tarantool-libraries
    unpack_packages tarantool
    address=127.0.0.1:$(free_port)
    setsid env --chdir="$state" "$cache_dir/tarantool/usr/bin/tarantool" "$root/bench/contenders/tarantool.lua" \
        "$address" "$(realpath "${SERVICES_TABLES:-$state}")" </dev/null >"$state/server.log" 2>&1 &
    echo $! >"$state/pid"
    if ! wait_until 1800 tarantool_ready_or_gone || ! service_running; then
        die "Tarantool did not start: $(tail "$state/server.log")"
    fi
}

# The working folder is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid && /proc/$(<"$state/pid")/cwd -ef $state ]]
}

service_down() {
    kill_service
}
