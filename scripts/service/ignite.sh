# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# One node of Apache Ignite from Maven, with the benchmark's tables that it finds as CSV files in the folder
# SERVICES_TABLES. The address is the HOST:PORT for thin clients, and $state/pid holds its process id.

source "$root/scripts/lib/java.sh"
ignite_version=2.17.0
ignite_home=$cache_dir/ignite-$ignite_version

# Unlike the other Java services it is measured, so it has the optimising compiler and the cheapest collector.
java=(java -Xms3g -Xmx6g -XX:+UseParallelGC -Djava.net.preferIPv4Stack=true -DIGNITE_UPDATE_NOTIFIER=false)
for package in java.{io,lang,lang.invoke,math,nio,time,util,util.concurrent{,.atomic,.locks}} \
    jdk.internal.{access,misc} sun.nio.ch; do
    java+=("--add-opens=java.base/$package=ALL-UNNAMED")
done

service_up() {
    local ports=()
    install_packages ignite
    java_fetch "$ignite_home" "org.apache.ignite:ignite-indexing:$ignite_version"
    until ((${#ports[@]} == 3)); do
        mapfile -t ports < <({ free_port && free_port && free_port; } | sort -u)
    done
    address=127.0.0.1:${ports[0]}
    cat >"$state/server.properties" <<END
clients=${ports[0]}
discovery=${ports[1]}
communication=${ports[2]}
work=$state/work
tables=$(realpath "${SERVICES_TABLES:-$state}")
END
    java_prepare -cp "$ignite_home/libs/*" "$root/bench/contenders/IgniteNode.java"
    java_start 'tables take' 1800
}

service_down() {
    kill_service
}
