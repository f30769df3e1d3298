# shellcheck shell=bash disable=SC2154 # scripts/services sets $state.
# What the services that run on Java share. $state/pid holds the process id of one, which is known by having
# $state/server.properties on its command line.

# shellcheck disable=SC2034
kafka_version=4.1.1
java=(java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1)

# java_fetch FOLDER GROUP:ARTIFACT:VERSION...: puts these and all that they need in FOLDER/libs, once.
java_fetch() {
    local folder=$1 library group artifact version
    install_packages kafka
    mkdir -p "$folder"
    (
        flock 9
        [[ -e $folder/complete ]] && exit
        say "fetching $2"
        {
            echo '<project><modelVersion>4.0.0</modelVersion>'
            echo '<groupId>ectype</groupId><artifactId>service</artifactId><version>1</version><dependencies>'
            for library in "${@:2}" org.slf4j:slf4j-simple:1.7.36; do
                IFS=: read -r group artifact version <<<"$library"
                echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
                echo "<version>$version</version></dependency>"
            done
            echo '</dependencies></project>'
        } >"$folder/pom.xml"
        mvn --batch-mode --quiet --file "$folder/pom.xml" -DoutputDirectory="$folder/libs" \
            org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies >&2 ||
            die "could not fetch $2"
        touch "$folder/complete"
    ) 9>"$folder/lock"
}

java_ready_or_gone() {
    grep -qs "$1" "$state/server.log" || ! service_running
}

# java_prepare JAVA-ARGUMENT...: writes $state/start, which starts the service and does not wait for it.
java_prepare() {
    cat >"$state/start" <<END
#!/usr/bin/env bash
: >${state@Q}/server.log
setsid ${java[*]@Q} ${*@Q} ${state@Q}/server.properties </dev/null >>${state@Q}/server.log 2>&1 &
echo \$! >${state@Q}/pid
END
    chmod +x "$state/start"
}

# java_start PATTERN [SECONDS]: starts the service, and returns once its log shows the pattern.
java_start() {
    "$state/start"
    wait_until 10 service_running || true
    if ! wait_until "${2:-180}" java_ready_or_gone "$1" || ! service_running; then
        die "$(basename "$state") did not start: $(tail "$state/server.log")"
    fi
}

# The command line is checked, since the process id may have passed to another program.
service_running() {
    [[ -e $state/pid ]] && grep -qsF "$state/server.properties" "/proc/$(<"$state/pid")/cmdline"
}
