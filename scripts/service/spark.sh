# shellcheck shell=bash disable=SC2034,SC2154 # scripts/services sets $state and reads $address.
# Apache Spark from PyPI, with Hudi's bundle from Maven. Nothing keeps running: the address is a program that
# starts spark-shell on loopback, and $state/venv has a Python with the `hudi` reader.
# SERVICES_HUDI names another version of the bundle.

source "$root/scripts/lib/java.sh"
hudi_version=${SERVICES_HUDI:-1.1.1}
hudi_bundle=$cache_dir/hudi/hudi-spark3.5-bundle_2.12-$hudi_version.jar

service_fetch() {
    python_fetch spark-requirements
    install_packages kafka
    # The bundle holds what it needs, so its dependencies are not fetched.
    [[ -e $hudi_bundle ]] ||
        mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
            -Dartifact="org.apache.hudi:hudi-spark3.5-bundle_2.12:$hudi_version" \
            -DoutputDirectory="$cache_dir/hudi" >&2 || die "could not fetch Hudi $hudi_version"
    echo "$venv"
}

service_up() {
    local homes options
    service_fetch >/dev/null
    homes=("$venv"/lib/python3*/site-packages/pyspark)
    options=(--master 'local[1]' --jars "$hudi_bundle" --driver-java-options "${java[*]:2} -Duser.home=$state"
        --conf spark.ui.enabled=false --conf spark.ui.showConsoleProgress=false --conf spark.sql.shuffle.partitions=2
        --conf spark.sql.catalogImplementation=in-memory --conf "spark.sql.warehouse.dir=$state/warehouse"
        --conf "spark.local.dir=$state/scratch")
    address=$state/spark-shell
    ln -s "$venv" "$state/venv"
    cat >"$address" <<END
#!/usr/bin/env bash
export SPARK_HOME=${homes[0]@Q} SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
exec "\$SPARK_HOME/bin/spark-shell" ${options[*]@Q} "\$@"
END
    chmod +x "$address"
}

service_running() {
    [[ -x $state/spark-shell ]]
}

service_down() {
    :
}
