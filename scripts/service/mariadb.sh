# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Debian's MariaDB, with the binlog that Debezium needs. The address is a URL; the user "root" needs no password.

mariadb_answers() {
    grep -qs 'ready for connections' "$state/server.log"
}

service_up() {
    local port
    install_packages mariadb
    port=$(free_port)
    cat >"$state/my.cnf" <<END
[mysqld]
user=$(id -un)
datadir=$state/data
pid-file=$state/pid
socket=socket
bind-address=127.0.0.1
port=$port
character-set-server=utf8mb4
default-time-zone=+00:00
server-id=1
log-bin=binlog
binlog-format=ROW
binlog-row-image=FULL
gtid-strict-mode=ON
innodb-buffer-pool-size=64M
innodb-log-file-size=16M
innodb-flush-log-at-trx-commit=2
END
    mariadb-install-db --defaults-file="$state/my.cnf" --auth-root-authentication-method=normal --skip-test-db \
        --skip-name-resolve >"$state/install.log" 2>&1 || die "could not set MariaDB up: $(tail "$state/install.log")"
    service_start
    address=mysql://root@127.0.0.1:$port
}

service_start() {
    : >"$state/server.log"
    setsid /usr/sbin/mariadbd --defaults-file="$state/my.cnf" </dev/null >>"$state/server.log" 2>&1 &
    echo $! >"$state/pid"
    wait_until 60 mariadb_answers || die "MariaDB did not start: $(tail "$state/server.log")"
}

# The command line is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid ]] && grep -qsF "$state/my.cnf" "/proc/$(<"$state/pid")/cmdline"
}

service_down() {
    kill_service
}
