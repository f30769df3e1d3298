# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Apache Hadoop's HDFS from Maven: a name node and a data node in one process, open to every user. The address is
# hdfs://HOST:PORT with the port of WebHDFS, and $state/rpc_address has the URL for Hadoop's own clients.

source "$root/scripts/lib/java.sh"
hadoop_version=3.4.1
hadoop_home=$cache_dir/hadoop-$hadoop_version

service_up() {
    local ports
    java_fetch "$hadoop_home" org.apache.hadoop:hadoop-{common,hdfs,hdfs-client}:"$hadoop_version" \
        com.fasterxml.jackson.core:jackson-core:2.12.7
    install_packages hdfs
    while ports=("$(free_port)" "$(free_port)") && ((ports[0] == ports[1])); do :; done
    address=hdfs://127.0.0.1:${ports[0]}
    echo "hdfs://127.0.0.1:${ports[1]}" >"$state/rpc_address"
    # Short pages make every client's listing go through several.
    cat >"$state/server.properties" <<END
fs.defaultFS=hdfs://127.0.0.1:${ports[1]}
hadoop.tmp.dir=$state/data
dfs.namenode.http-address=127.0.0.1:${ports[0]}
dfs.namenode.safemode.extension=0
dfs.datanode.hostname=127.0.0.1
dfs.datanode.address=127.0.0.1:0
dfs.datanode.http.address=127.0.0.1:0
dfs.datanode.ipc.address=127.0.0.1:0
dfs.replication=1
dfs.permissions.enabled=false
dfs.heartbeat.interval=1
dfs.ls.limit=20
END
    # Both nodes look for their web pages, which Maven does not have.
    mkdir -p "$state"/webapps/{hdfs,datanode,static}
    java_prepare --add-opens=java.base/java.lang=ALL-UNNAMED \
        -cp "$state:$hadoop_home/libs/*" "$root/scripts/service/Hdfs.java"
    service_start
}

service_start() {
    java_start 'HDFS is ready'
}

service_down() {
    kill_service
}
