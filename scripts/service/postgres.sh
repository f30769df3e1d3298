# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Debian's PostgreSQL 15. The address is a URL; the user "postgres" needs no password.

# PostgreSQL refuses to run as root.
postgres_run() {
    local as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid=postgres --regid=postgres --init-groups)
    (cd / && "${as_user[@]}" "/usr/lib/postgresql/15/bin/$1" -D "$(readlink "$state/data")" "${@:2}")
}

service_up() {
    local data port
    install_packages postgres
    # The state folder may lie where the user "postgres" cannot reach.
    data=$(mktemp -d /tmp/ectype-postgres.XXXXXX)
    ln -s "$data" "$state/data"
    ((EUID != 0)) || chown postgres: "$data"
    postgres_run initdb --username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync >/dev/null

    port=$(free_port)
    cat >>"$data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
timezone = 'UTC'
log_timezone = 'UTC'
wal_level = logical
fsync = off
shared_buffers = ${SERVICES_POSTGRES_BUFFERS:-512MB}
END
    service_start
    address=postgres://postgres@127.0.0.1:$port/postgres
}

# Every process of the server works in the data folder. Those of a killed server end by themselves.
postgres_has_ended() {
    local folder
    for folder in /proc/[0-9]*/cwd; do
        [[ ! $folder -ef $state/data ]] || return 1
    done
}

# The lock file is removed, since a killed server that nobody has reaped would pass for a living one.
service_start() {
    wait_until 30 postgres_has_ended || die "the killed PostgreSQL has not ended"
    rm -f "$state/data/postmaster.pid"
    postgres_run pg_ctl start --wait --silent --log="$(readlink "$state/data")/server.log" </dev/null ||
        die "PostgreSQL did not start: $(tail "$state/data/server.log")"
    head -1 "$state/data/postmaster.pid" >"$state/pid"
}

service_running() {
    postgres_run pg_ctl status >/dev/null 2>&1 && ! process_gone "$(head -1 "$state/data/postmaster.pid")"
}

service_down() {
    [[ -L $state/data ]] || return 0
    if service_running; then
        postgres_run pg_ctl stop --wait --silent --mode=immediate
    fi
    rm -rf "$(readlink "$state/data")"
}
