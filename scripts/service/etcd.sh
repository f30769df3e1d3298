# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Debian's etcd, as a cluster of one. The address is a URL, and $state/pid holds its process id.

etcd=$cache_dir/etcd/usr/bin/etcd

etcd_answers() {
    grep -qs 'serving insecure client requests' "$state/server.log"
}

service_fetch() {
    unpack_packages etcd
    echo "$etcd"
}

service_up() {
    local peer
    service_fetch >/dev/null
    address=http://$host:$(free_port)
    while peer=http://$host:$(free_port) && [[ $peer == "$address" ]]; do :; done
    cat >"$state/etcd.yml" <<END
name: etcd
data-dir: $state/data
listen-client-urls: $address
advertise-client-urls: $address
listen-peer-urls: $peer
initial-advertise-peer-urls: $peer
initial-cluster: etcd=$peer
enable-grpc-gateway: true
END
    service_start
}

service_start() {
    : >"$state/server.log"
    setsid "$etcd" --config-file "$state/etcd.yml" </dev/null >>"$state/server.log" 2>&1 &
    echo $! >"$state/pid"
    wait_until 60 etcd_answers || die "etcd did not start: $(tail "$state/server.log")"
}

# The command line is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid ]] && grep -qsF "$state/etcd.yml" "/proc/$(<"$state/pid")/cmdline"
}

service_down() {
    kill_service
}
