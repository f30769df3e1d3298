# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Apache Kafka from Maven, as one process that is both broker and KRaft controller. The address is HOST:PORT.
# $state/pid holds its process id, and $state/start starts it again on the same data and ports.

kafka_version=4.1.1
kafka_home=$cache_dir/kafka-$kafka_version

kafka_fetch() {
    install_packages kafka
    mkdir -p "$kafka_home"
    (
        flock 9
        [[ -e $kafka_home/complete ]] && exit
        say "fetching Kafka $kafka_version"
        cat >"$kafka_home/pom.xml" <<END
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>ectype</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$kafka_version</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
END
        mvn --batch-mode --quiet --file "$kafka_home/pom.xml" -DoutputDirectory="$kafka_home/libs" \
            org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies >&2 ||
            die "could not fetch Kafka"
        touch "$kafka_home/complete"
    ) 9>"$kafka_home/lock"
}

kafka_configure() {
    local controller
    address=127.0.0.1:$(free_port)
    while controller=127.0.0.1:$(free_port) && [[ $controller == "$address" ]]; do :; done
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
}

kafka_started_or_gone() {
    grep -qs 'Kafka Server started' "$state/server.log" || ! service_running
}

service_up() {
    local java=(java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$kafka_home/libs/*")
    kafka_fetch
    kafka_configure
    "${java[@]}" kafka.tools.StorageTool format --config "$state/server.properties" \
        --cluster-id ectypeTestClusterId00A >"$state/format.log" 2>&1 ||
        die "could not format Kafka's storage: $(tail "$state/format.log")"
    cat >"$state/start" <<END
#!/usr/bin/env bash
setsid ${java[*]@Q} kafka.Kafka ${state@Q}/server.properties </dev/null >${state@Q}/server.log 2>&1 &
echo \$! >${state@Q}/pid
END
    chmod +x "$state/start"
    "$state/start"
    wait_until 10 service_running || true
    if ! wait_until 180 kafka_started_or_gone || ! service_running; then
        die "Kafka did not start: $(tail "$state/server.log")"
    fi
}

# The command line is checked, since the process id may have passed to another program.
service_running() {
    [[ -e $state/pid ]] && grep -qsF "$state/server.properties" "/proc/$(<"$state/pid")/cmdline"
}

kafka_gone() {
    ! service_running
}

service_down() {
    if service_running; then
        kill -KILL "$(<"$state/pid")"
        wait_until 30 kafka_gone
    fi
}
