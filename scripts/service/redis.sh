# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Debian's Redis, keeping nothing on disk. The address is HOST:PORT, and $state/pid holds its process id.

redis_answers() {
    grep -qs 'Ready to accept connections' "$state/server.log"
}

service_up() {
    local port
    install_packages redis
    port=$(free_port)
    redis-server --bind 127.0.0.1 --port "$port" --save '' --appendonly no --daemonize yes --dir "$state" \
        --pidfile "$state/pid" --logfile "$state/server.log" </dev/null >&2
    wait_until 30 redis_answers || die "Redis did not start: $(tail "$state/server.log")"
    address=127.0.0.1:$port
}

# The working folder is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid && /proc/$(<"$state/pid")/cwd -ef $state ]]
}

service_down() {
    kill_service
}
