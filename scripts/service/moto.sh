# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# moto, which stands in for Amazon's SNS and SQS. The address is a URL, and $state/pid holds its process id.

moto_ready_or_gone() {
    grep -qs 'Running on' "$state/server.log" || ! service_running
}

service_up() {
    local port
    python_fetch moto-requirements
    port=$(free_port)
    (
        cd "$state" || exit
        AWS_EC2_METADATA_DISABLED=true setsid "$venv/bin/python" -m moto.server --host 127.0.0.1 --port "$port" \
            </dev/null >server.log 2>&1 &
        echo $! >pid
    )
    if ! wait_until 120 moto_ready_or_gone || ! service_running; then
        die "moto did not start: $(tail "$state/server.log")"
    fi
    address=http://127.0.0.1:$port
}

# The working folder is checked, since the process id may have passed to another program.
service_running() {
    [[ -s $state/pid && /proc/$(<"$state/pid")/cwd -ef $state ]]
}

service_down() {
    kill_service
}
