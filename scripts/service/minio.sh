# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# MinIO from conda-forge, for S3 and STS. The address is its URL, and $state/pid holds its process id. The keys are
# ectype and ectype-secret, and its key for server-side encryption is named ectype-key.

minio_version=2025.01.20.14.49.07
minio_home=$cache_dir/minio-$minio_version

minio_answers() {
    python3 -c 'import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])' \
        "http://127.0.0.1:$(<"$state/port")/minio/health/cluster" 2>/dev/null
}

service_fetch() {
    mkdir -p "$cache_dir"
    (
        flock 9
        [[ -e $minio_home/complete ]] && exit
        command -v micromamba >/dev/null || die "MinIO comes from conda-forge, so micromamba must be on PATH"
        say "fetching MinIO"
        micromamba create --quiet --yes --prefix "$minio_home" --override-channels --channel conda-forge \
            "minio-server=$minio_version" >&2 || die "could not fetch MinIO"
        touch "$minio_home/complete"
    ) 9>"$minio_home.lock"
    echo "$minio_home/bin/minio"
}

service_up() {
    install_packages python
    service_fetch >/dev/null
    free_port >"$state/port"
    address=http://127.0.0.1:$(<"$state/port")
    service_start
}

service_start() {
    MINIO_ROOT_USER=ectype MINIO_ROOT_PASSWORD=ectype-secret MINIO_BROWSER=off MINIO_UPDATE=off \
        MINIO_KMS_SECRET_KEY=ectype-key:$(printf %032d 0 | base64) \
        setsid "$minio_home/bin/minio" server --address "127.0.0.1:$(<"$state/port")" --certs-dir "$state/certs" \
        "$state/data" </dev/null >"$state/server.log" 2>&1 &
    echo $! >"$state/pid"
    wait_until 60 minio_answers || die "MinIO did not start: $(tail "$state/server.log")"
}

# The command line is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid ]] && grep -qsF "$state/data" "/proc/$(<"$state/pid")/cmdline"
}

service_down() {
    kill_service
}
