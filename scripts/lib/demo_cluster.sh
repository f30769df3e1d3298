#!/usr/bin/env bash
# `scripts/demo cluster`.
set -euo pipefail
source "$(dirname "$0")/demo.sh"

# send_orders FIRST LAST
send_orders() {
    seq "$1" "$2" |
        awk '{ printf "{\"op\":\"c\",\"after\":{\"id\":%d,\"customer_id\":%d,\"total\":9.50}}\n", $1, $1 % 100 }' |
        KCAT_CONFIG=/dev/null kcat -q -P -b "$kafka" -t shop.public.orders
}

gives() {
    [[ $(sql --tuples-only --no-align --command "$2" 2>/dev/null) == "$1" ]]
}

# report ORDERS NODES: waits for both, and for two copies of every shard.
report() {
    patiently "the orders" gives "$1" "SELECT count(*) FROM orders"
    patiently "the nodes" gives "$2" "SELECT count(*) FROM ectype.nodes"
    patiently "the copies" gives t "SELECT count(*) = 2 * count(DISTINCT shard) FROM ectype.shards"
    show "SELECT count(*) AS orders, sum(total) FROM orders"
    show "SELECT name, role, shards, fetches, cache_hits FROM ectype.nodes"
}

install_packages bench
kafka=$(SERVICES_DIR=$folder/services "$root/scripts/services" up kafka | tail -n 1)
etcd=$(SERVICES_DIR=$folder/services "$root/scripts/services" up etcd | tail -n 1)
for number in 1 2 3; do
    start_node "$number" --kafka "$kafka" --etcd "$etcd" --shard-size 32kB
done
url=$(url_of 3)

caption "Three nodes share 20,000 orders from Kafka, with two copies of each. This is the third."
send_orders 1 20000
show "CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int, total numeric(14,2))
         WITH (topic = 'shop.public.orders')"
report 20000 3

caption "The sequencer is killed, and 5,000 more orders arrive."
kill -KILL "${nodes[1]}"
wait "${nodes[1]}" 2>/dev/null || true
unset 'nodes[1]'
send_orders 20001 25000
report 25000 2
