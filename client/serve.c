/* ectype serve: turns options into a node's configuration, and runs the node. */
#include "client/machine.h"
#include "client/options.h"
#include "client/verb.h"
#include "server/node.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_MEMORY_PERCENT = 80, MIN_MEMORY_BYTES = 1 << 20 };

enum {
    LISTEN,
    HTTP,
    DATA,
    KAFKA,
    KAFKA_OPTION,
    TOPIC_PREFIX,
    TRANSACTION_TOPIC,
    SCHEMA_REGISTRY,
    CHECKPOINT_INTERVAL,
    THREADS,
    MEMORY,
    MAX_CONNECTIONS,
    CONFIG,
    OPTION_COUNT
};

static const struct option_spec specs[OPTION_COUNT] = {
    [LISTEN] = {"listen", "HOST:PORT", "where PostgreSQL clients connect", "127.0.0.1:5439"},
    [HTTP] = {"http", "HOST:PORT", "where /healthz and /readyz are served", "127.0.0.1:9439"},
    [DATA] = {"data", "DIR", "holds definitions, checkpoints and the embedded log", "./ectype-data"},
    [KAFKA] = {"kafka", "BROKERS", "read changes from Kafka, not from the embedded log"},
    [KAFKA_OPTION] = {"kafka-option", "KEY=VALUE", "a librdkafka property; may be repeated",
                      .repeatable = true},
    [TOPIC_PREFIX] = {"topic-prefix", "PREFIX", "follow every Debezium topic PREFIX.SCHEMA.TABLE"},
    [TRANSACTION_TOPIC] = {"transaction-topic", "TOPIC",
                           "where source transactions are marked [PREFIX.transaction]"},
    [SCHEMA_REGISTRY] = {"schema-registry", "URL", "where the schemas of Avro messages are"},
    [CHECKPOINT_INTERVAL] = {"checkpoint-interval", "TIME", "between checkpoints, such as 30s; 0 for none",
                             "5min"},
    [THREADS] = {"threads", "N", "event loops [one for each core]"},
    [MEMORY] = {"memory", "SIZE", "for rows and indexes, such as 8GB [80% of the machine or cgroup]"},
    [MAX_CONNECTIONS] = {"max-connections", "N", "sessions at one time", "1000"},
    [CONFIG] = {"config", "FILE", "a YAML file of these options"},
};

static int blame(const struct option_value *value, struct error *err)
{
    error_context(err, "%s", value->origin);
    return -1;
}

static int read_address(const struct option_value *value, union address *address, struct error *err)
{
    if (address_read(value->text, address, err) != 0)
        return blame(value, err);
    if (address_is_loopback(address))
        return 0;
    error_describe(err, "22023", "ectype has no authentication, so it serves only this machine.",
                   "%s is not a loopback address", value->text);
    return blame(value, err);
}

/* Leaves `count` alone if the option is not given. */
static int read_count(const struct option_value *value, size_t max, size_t *count, struct error *err)
{
    if (!value->text)
        return 0;
    char *end;
    *count = strtoull(value->text, &end, 10);
    if (isdigit((unsigned char)*value->text) && !*end && *count >= 1 && *count <= max)
        return 0;
    error_describe(err, "22023", NULL, "\"%s\" is not a number from 1 to %zu", value->text, max);
    return blame(value, err);
}

/* K, KB and KiB are all 1,024 bytes, as kB is in PostgreSQL. Returns 0 for what is not a unit. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    if (!prefix || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
}

static int read_size(const struct option_value *value, size_t *bytes, struct error *err)
{
    if (!value->text)
        return 0;
    char *unit;
    double size = strtod(value->text, &unit);
    size *= unit_bytes(unit + strspn(unit, " "));
    if (size >= MIN_MEMORY_BYTES && size < (double)(SIZE_MAX / 2)) {
        *bytes = (size_t)size;
        return 0;
    }
    error_describe(err, "22023", "Write it like 512MB or 1.5GB.", "\"%s\" is not a size of at least 1MB",
                   value->text);
    return blame(value, err);
}

/* A bare number counts seconds. */
static int read_duration(const struct option_value *value, int64_t *duration_us, struct error *err)
{
    static const struct {
        const char *name;
        double us;
    } units[] = {{"", 1e6},     {"ms", 1e3},   {"s", 1e6},    {"m", 60e6},
                 {"min", 60e6}, {"h", 3600e6}, {"d", 86400e6}};
    char *unit;
    double count = strtod(value->text, &unit);
    for (size_t i = 0; unit != value->text && i < COUNT_OF(units); i++) {
        double us = count * units[i].us;
        if (strcmp(unit + strspn(unit, " "), units[i].name) == 0 && us >= 0 && us < (double)(INT64_MAX / 4)) {
            *duration_us = (int64_t)us;
            return 0;
        }
    }
    error_describe(err, "22023", "Write it like 500ms, 30s, 5min or 1h.", "\"%s\" is not a length of time",
                   value->text);
    return blame(value, err);
}

static int read_log_options(const struct option_value *values, struct ingest_options *ingest,
                            struct error *err)
{
    *ingest = (struct ingest_options){
        .data_folder = values[DATA].text,
        .kafka_brokers = values[KAFKA].text,
        .kafka_options = values[KAFKA_OPTION].all,
        .kafka_option_count = values[KAFKA_OPTION].count,
        .topic_prefix = values[TOPIC_PREFIX].text,
        .transaction_topic = values[TRANSACTION_TOPIC].text,
        .schema_registry = values[SCHEMA_REGISTRY].text,
    };
    if (!*ingest->data_folder)
        return error_set(err, "22023", NULL, "--data is empty");
    if ((ingest->topic_prefix && topic_name_check(ingest->topic_prefix, err) != 0) ||
        (ingest->transaction_topic && topic_name_check(ingest->transaction_topic, err) != 0))
        return -1;
    if (ingest->kafka_brokers && !*ingest->kafka_brokers)
        return error_set(err, "22023", NULL, "--kafka is empty");
    if (ingest->kafka_option_count > 0 && !ingest->kafka_brokers)
        return error_set(err, "22023", NULL, "--kafka-option needs --kafka");
    for (size_t i = 0; i < ingest->kafka_option_count; i++)
        if (!strchr(ingest->kafka_options[i], '='))
            return error_set(err, "22023", NULL, "--kafka-option number %zu is not of the form KEY=VALUE",
                             i + 1);
    return read_duration(&values[CHECKPOINT_INTERVAL], &ingest->checkpoint_interval_us, err);
}

static int configure(const struct option_value *values, struct node_config *config, struct error *err)
{
    *config = (struct node_config){
        .threads = machine_core_count(),
        .memory_bytes = machine_memory_bytes() / 100 * DEFAULT_MEMORY_PERCENT,
    };
    if (read_address(&values[LISTEN], &config->listen, err) != 0 ||
        read_address(&values[HTTP], &config->http, err) != 0 ||
        read_count(&values[THREADS], NODE_MAX_THREADS, &config->threads, err) != 0 ||
        read_count(&values[MAX_CONNECTIONS], NODE_MAX_CONNECTIONS, &config->max_connections, err) != 0 ||
        read_size(&values[MEMORY], &config->memory_bytes, err) != 0)
        return -1;
    return read_log_options(values, &config->ingest, err);
}

int serve_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT};
    if (options_want_help(argc, argv)) {
        puts("usage: ectype serve [OPTION...]\n\nRuns a node until SIGTERM or SIGINT.\n");
        options_print_help(&options, stdout);
        puts("\nPort 0 is any free port. Every option is also a variable (--kafka-option is "
             "ECTYPE_KAFKA_OPTION)\n"
             "and a key in the --config file. Flags prevail over variables, and variables over the file.");
        return EXIT_DONE;
    }

    struct node_config config;
    struct error err;
    int status = EXIT_DONE;
    if (options_read(&options, argc, argv, &err) != 0 || configure(values, &config, &err) != 0)
        status = verb_fail("serve", &err, EXIT_USAGE);
    else if (node_run(&config, &err) != 0)
        status = verb_fail("serve", &err, EXIT_FAILED);
    arena_free(&options.arena);
    return status;
}
