# shellcheck shell=bash
# What the demos share. Nodes, services and data go when the script ends.

source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

ectype=${DEMO_ECTYPE:-$root/build/ectype}
[[ -n ${DEMO_ECTYPE:-} ]] || "$root/scripts/build"
install_packages demo

folder=$(mktemp -d)
nodes=() # process ids
url=     # of the node that sql and show use
finish() {
    local node service
    for node in "${nodes[@]}"; do
        kill "$node" 2>/dev/null || true
        wait "$node" || true
    done
    for service in kafka etcd; do
        [[ ! -d $folder/services/$service ]] || SERVICES_DIR=$folder/services "$root/scripts/services" down $service
    done
    rm -rf "$folder"
}
trap finish EXIT

# patiently WHAT COMMAND...: repeats the command until it succeeds.
patiently() {
    local deadline=$((SECONDS + 60))
    until "${@:2}"; do
        ((SECONDS <= deadline)) || die "gave up waiting for $1. The log says: $(cat "$folder"/*.log)"
        sleep 0.02
    done
}

sql() {
    /usr/lib/postgresql/15/bin/psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --pset pager=off "$@" "$url"
}

# Prints a statement and runs it.
show() {
    echo "ectype=> $1;"
    sql --command "$1"
}

url_of() {
    echo "postgres://demo@$(sed -n 's/.*listening for SQL on //p' "$folder/$1.log")/ectype"
}

has_started() {
    kill -0 "${nodes[$1]}" 2>/dev/null || die "the node has ended: $(cat "$folder/$1.log")"
    grep -q "ready to answer queries" "$folder/$1.log"
}

# start_node NUMBER FLAG...
start_node() {
    : >"$folder/$1.log"
    env -i "$ectype" serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data "$folder/data$1" "${@:2}" \
        >>"$folder/$1.log" 2>&1 &
    nodes[$1]=$!
    patiently "a node to start" has_started "$1"
}

caption() {
    [[ ! -t 1 ]] || sleep 1.5
    printf '\n# %s\n' "$1"
}
