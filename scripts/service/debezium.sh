# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# One Kafka Connect worker with Debezium's connectors, from Maven. The address is the URL of its REST interface.
# It keeps connectors and offsets in the service "kafka", which it starts and stops unless that was up before.

source "$root/scripts/lib/java.sh"
debezium_version=3.7.1.Final
debezium_home=$cache_dir/debezium-$debezium_version-kafka-$kafka_version

debezium_configure() {
    cat >"$state/server.properties" <<END
bootstrap.servers=$1
listeners=$address
rest.advertised.host.name=127.0.0.1
group.id=connect
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
plugin.discovery=service_load
config.storage.topic=connect-configs
config.storage.replication.factor=1
offset.storage.topic=connect-offsets
offset.storage.partitions=1
offset.storage.replication.factor=1
status.storage.topic=connect-status
status.storage.partitions=1
status.storage.replication.factor=1
offset.flush.interval.ms=2000
session.timeout.ms=6000
heartbeat.interval.ms=500
scheduled.rebalance.max.delay.ms=0
producer.max.request.size=16777216
END
}

service_up() {
    local broker
    java_fetch "$debezium_home" org.apache.kafka:{connect-runtime,connect-api,kafka-clients}:"$kafka_version" \
        io.debezium:debezium-connector-{postgres,mysql,mariadb}:"$debezium_version"
    [[ -e $state/../kafka/address ]] || touch "$state/owns-kafka"
    broker=$("$root/scripts/services" up kafka | tail -1)
    address=http://127.0.0.1:$(free_port)
    debezium_configure "$broker"
    java_prepare -Duser.timezone=UTC -cp "$debezium_home/libs/*" org.apache.kafka.connect.cli.ConnectDistributed
    service_start
}

service_start() {
    java_start 'REST resources initialized'
}

service_down() {
    kill_service
    [[ ! -e $state/owns-kafka ]] || "$root/scripts/services" down kafka
}
