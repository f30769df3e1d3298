# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Apache Kafka from Maven, as one process that is both broker and KRaft controller. The address is HOST:PORT.
# $state/pid holds its process id, and $state/start starts it again on the same data and ports.
# If SERVICES_KAFKA_PEM names a file with a key and its certificate, $state/secure_address takes SASL over TLS.

source "$root/scripts/lib/java.sh"
kafka_home=$cache_dir/kafka-$kafka_version

kafka_configure() {
    local controller
    address=$host:$(free_port)
    while controller=$host:$(free_port) && [[ $controller == "$address" ]]; do :; done
    cat >"$state/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://$address,CONTROLLER://$controller
advertised.listeners=PLAINTEXT://$address
log.dirs=$state/data
log.retention.ms=-1
log.cleaner.dedupe.buffer.size=8388608
log.cleaner.backoff.ms=500
message.max.bytes=16777216
num.network.threads=2
num.io.threads=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
END
    [[ ${SERVICES_KAFKA_PEM:-} ]] || return 0
    local secure
    while secure=$host:$(free_port) && [[ $secure == "$address" || $secure == "$controller" ]]; do :; done
    echo "$secure" >"$state/secure_address"
    sed -i -E "/^(advertised\.)?listeners=/s|$|,SASL_SSL://$secure|" "$state/server.properties"
    cat >>"$state/server.properties" <<END
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=$SERVICES_KAFKA_PEM
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
    required user_ectype="ectype-secret";
END
}

service_fetch() {
    java_fetch "$kafka_home" "org.apache.kafka:kafka_2.13:$kafka_version"
    echo "$kafka_home"
}

service_up() {
    service_fetch >/dev/null
    kafka_configure
    "${java[@]}" -cp "$kafka_home/libs/*" kafka.tools.StorageTool format --config "$state/server.properties" \
        --cluster-id ectypeTestClusterId00A >"$state/format.log" 2>&1 ||
        die "could not format Kafka's storage: $(tail "$state/format.log")"
    java_prepare -cp "$kafka_home/libs/*" kafka.Kafka
    service_start
}

service_start() {
    java_start 'Kafka Server started'
}

service_down() {
    kill_service
}
