/* ectype serve: turns options into a node's configuration, and runs the node. */
#include "base/log.h"
#include "client/clone/source.h"
#include "client/machine.h"
#include "client/option_values.h"
#include "client/verb.h"
#include "server/node.h"
#include "types/collation.h"

enum {
    DEFAULT_MEMORY_PERCENT = 80,
    DEFAULT_LINE_CACHE_PERCENT = 10,
    MIN_MEMORY_BYTES = 1 << 20,
    DEFAULT_STATEMENT_SHARE = 8,
    LEAST_DEFAULT_STATEMENT_BYTES = 64 << 20,
    MOST_DEFAULT_STATEMENT_BYTES = 1 << 30,
    MIN_SHARD_BYTES = 16 << 10,
    MIN_LINE_CACHE_BYTES = 64 << 10
};

enum {
    LISTEN,
    HTTP,
    DATA,
    SOURCE,
    SOURCE_TABLES,
    SOURCE_SLOT,
    SOURCE_ALLOW_LOSSY,
    KAFKA,
    KAFKA_OPTION,
    TOPIC_PREFIX,
    TRANSACTION_TOPIC,
    SCHEMA_REGISTRY,
    CHECKPOINT_INTERVAL,
    COLLATION,
    THREADS,
    MEMORY,
    STATEMENT_MEMORY,
    QUERY_MEMORY,
    STATEMENT_TIMEOUT,
    IDLE_TRANSACTION_TIMEOUT,
    MAX_CONNECTIONS,
    FRAGMENT_COST,
    USERS,
    TLS_CERT,
    TLS_KEY,
    TLS_CA,
    ALLOW_INSECURE_NETWORK,
    LOG_LEVEL,
    LOG_FORMAT,
    SLOW_QUERY,
    READY_MAX_LAG,
    ETCD,
    ETCD_USER, /* from here to RESTART_WAIT, they need --etcd */
    ETCD_PASSWORD,
    ETCD_CA,
    ETCD_CERT,
    ETCD_KEY,
    CLUSTER,
    PEER,
    COPIES,
    LINE_CACHE,
    SHARD_SIZE,
    RESTART_WAIT,
    CONFIG,
    OPTION_COUNT
};

static const struct option_spec specs[OPTION_COUNT] = {
    [LISTEN] = {"listen", "HOST:PORT", "where PostgreSQL clients connect", "127.0.0.1:5439"},
    [HTTP] = {"http", "HOST:PORT", "where the console, metrics and API are served", "127.0.0.1:9439"},
    [DATA] = {"data", "DIR", "holds definitions, checkpoints and the embedded log", "./ectype-data"},
    [SOURCE] = {"source", "URL", "clone this PostgreSQL database, and follow it"},
    [SOURCE_TABLES] = {"source-tables", "A,B", "only these of its tables [all, present and future]"},
    [SOURCE_SLOT] = {"source-slot", "NAME", "its replication slot and publication [named after --data]"},
    [SOURCE_ALLOW_LOSSY] = {"source-allow-lossy", NULL,
                            "also serve tables that may answer otherwise than there"},
    [KAFKA] = {"kafka", "BROKERS", "read changes from Kafka, not from the embedded log"},
    [KAFKA_OPTION] = {"kafka-option", "KEY=VALUE", "a librdkafka property; may be repeated",
                      .repeatable = true},
    [TOPIC_PREFIX] = {"topic-prefix", "PREFIX", "follow every Debezium topic PREFIX.SCHEMA.TABLE"},
    [TRANSACTION_TOPIC] = {"transaction-topic", "TOPIC",
                           "where source transactions are marked [PREFIX.transaction]"},
    [SCHEMA_REGISTRY] = {"schema-registry", "URL", "where the schemas of Avro messages are"},
    [CHECKPOINT_INTERVAL] = {"checkpoint-interval", "TIME", "between checkpoints, such as 30s; 0 for none",
                             "5min"},
    [COLLATION] = {"collation", "LOCALE", "how text is ordered; give the source database's", "C.UTF-8"},
    [THREADS] = {"threads", "N", "event loops, and threads that share a query [one for each core]"},
    [MEMORY] = {"memory", "SIZE", "for rows and indexes, such as 8GB [80% of the machine or cgroup]"},
    [STATEMENT_MEMORY] = {"statement-memory", "SIZE",
                          "for one query [an eighth of --memory, from 64MB to 1GB]"},
    [QUERY_MEMORY] = {"query-memory", "SIZE",
                      "for all queries together [an eighth of --memory, or --statement-memory]"},
    [STATEMENT_TIMEOUT] = {"statement-timeout", "TIME",
                           "for a query or COPY, unless its session sets another; 0 for none", "0"},
    [IDLE_TRANSACTION_TIMEOUT] = {"idle-transaction-timeout", "TIME",
                                  "likewise, for a session that idles in a block", "0"},
    [MAX_CONNECTIONS] = {"max-connections", "N", "sessions at one time", "1000"},
    [FRAGMENT_COST] = {"fragment-cost", "N", "work, in rows read, from which threads share a query", "40000"},
    [USERS] = {"users", "FILE", "who may log in; `ectype user` edits it"},
    [TLS_CERT] = {"tls-cert", "FILE", "this node's certificate; clients must then use TLS"},
    [TLS_KEY] = {"tls-key", "FILE", "that certificate's key"},
    [TLS_CA] = {"tls-ca", "FILE", "who signs the certificates of the cluster's nodes"},
    [ALLOW_INSECURE_NETWORK] = {"allow-insecure-network", NULL,
                                "let ports listen beyond loopback, with no authentication"},
    [LOG_LEVEL] = {"log-level", "LEVEL", "debug, info, warning or error", "info"},
    [LOG_FORMAT] = {"log-format", "FORMAT", "text or json", "text"},
    [SLOW_QUERY] = {"slow-query", "TIME", "log statements that take this long; 0 for none", "1s"},
    [READY_MAX_LAG] = {"ready-max-lag", "N", "events behind, in one partition, before /readyz fails",
                       "100000"},
    [ETCD] = {"etcd", "URLS", "join a cluster through this etcd; needs --kafka"},
    [ETCD_USER] = {"etcd-user", "NAME", "log in to etcd as this user"},
    [ETCD_PASSWORD] = {"etcd-password", "PASSWORD", "that user's; best given as ECTYPE_ETCD_PASSWORD"},
    [ETCD_CA] = {"etcd-ca", "FILE", "who may sign etcd's certificate [the system's authorities]"},
    [ETCD_CERT] = {"etcd-cert", "FILE", "a client certificate to show etcd"},
    [ETCD_KEY] = {"etcd-key", "FILE", "that certificate's key"},
    [CLUSTER] = {"cluster", "NAME", "which cluster to join", "ectype"},
    [PEER] = {"peer", "HOST:PORT", "where other nodes reach this one; also its name", "127.0.0.1:0"},
    [COPIES] = {"copies", "N", "of each shard, if this node founds the cluster", "2"},
    [LINE_CACHE] = {"line-cache", "SIZE", "for data read from other nodes [10% of --memory]"},
    [SHARD_SIZE] = {"shard-size", "SIZE", "at which a shard is split", "2MB"},
    [RESTART_WAIT] = {"restart-wait", "TIME", "for the other nodes, when the whole cluster restarts", "10s"},
    [CONFIG] = {"config", "FILE", "a YAML file of these options"},
};

static int read_port(const struct option_value *values, int option, union address *address, struct error *err)
{
    bool anywhere;
    if (option_switch(&values[ALLOW_INSECURE_NETWORK], &anywhere, err) != 0 ||
        option_address(&values[option], address, err) != 0)
        return -1;
    if (anywhere || address_is_loopback(address) || values[option == PEER ? TLS_CA : USERS].text)
        return 0;
    error_describe(err, "22023",
                   option == PEER ? "Give --tls-ca, or on a network that you trust, --allow-insecure-network."
                                  : "Give --users, or on a network that you trust, --allow-insecure-network.",
                   "%s is not a loopback address, and nobody who connects would be authenticated",
                   values[option].text);
    return option_blame(&values[option], err);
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
    return option_duration(&values[CHECKPOINT_INTERVAL], &ingest->checkpoint_interval_us, err);
}

static int read_peer_port(const struct option_value *values, union address *address, struct error *err)
{
    if (option_address(&values[PEER], address, err) != 0)
        return -1;
    if (!address_is_wildcard(address))
        return read_port(values, PEER, address, err);
    error_describe(err, "22023", "Give the address at which the other nodes reach this one.",
                   "%s is a wildcard address", values[PEER].text);
    return option_blame(&values[PEER], err);
}

static int read_cluster_options(const struct option_value *values, struct node_config *config,
                                struct error *err)
{
    struct cluster_config *cluster = &config->cluster;
    *cluster = (struct cluster_config){
        .etcd = {.urls = values[ETCD].text,
                 .cluster_name = values[CLUSTER].text,
                 .user = values[ETCD_USER].text,
                 .password = values[ETCD_PASSWORD].text,
                 .ca_file = values[ETCD_CA].text,
                 .cert_file = values[ETCD_CERT].text,
                 .key_file = values[ETCD_KEY].text},
        .line_cache_bytes = config->memory_bytes / 100 * DEFAULT_LINE_CACHE_PERCENT,
    };
    for (int option = ETCD_USER; !cluster->etcd.urls && option <= RESTART_WAIT; option++)
        if (values[option].given)
            return error_set(err, "22023", NULL, "--%s needs --etcd", specs[option].name);
    if (cluster->etcd.urls && !config->ingest.kafka_brokers)
        return error_set(err, "22023", "The embedded log serves one node only.", "--etcd needs --kafka");
    if ((cluster->etcd.urls && etcd_options_check(&cluster->etcd, err) != 0) ||
        read_peer_port(values, &cluster->peer, err) != 0 ||
        option_count(&values[COPIES], CLUSTER_MAX_MEMBERS, &cluster->copies, err) != 0 ||
        option_size(&values[LINE_CACHE], MIN_LINE_CACHE_BYTES, &cluster->line_cache_bytes, err) != 0 ||
        option_size(&values[SHARD_SIZE], MIN_SHARD_BYTES, &cluster->shard_bytes, err) != 0)
        return -1;
    if (cluster->line_cache_bytes >= config->memory_bytes)
        return error_set(err, "22023", NULL, "--line-cache must be less than --memory");
    return option_duration(&values[RESTART_WAIT], &cluster->restart_wait_us, err);
}

static int read_security_options(const struct option_value *values, struct node_config *config,
                                 struct error *err)
{
    struct security_files *files = &config->security;
    *files = (struct security_files){values[USERS].text, values[TLS_CERT].text, values[TLS_KEY].text,
                                     values[TLS_CA].text};
    if (!files->certificate != !files->key)
        return error_set(err, "22023", NULL, "--tls-cert and --tls-key need each other");
    if (files->authority && !files->certificate)
        return error_set(err, "22023", NULL, "--tls-ca needs --tls-cert and --tls-key");
    if (!files->certificate && !(address_is_loopback(&config->listen) && address_is_loopback(&config->http)))
        log_line(LOG_WARNING, "without --tls-cert, rows and HTTP passwords cross the network unencrypted");
    return 0;
}

static int read_monitoring_options(const struct option_value *values, struct node_config *config,
                                   struct error *err)
{
    size_t level, format;
    if (option_choice(&values[LOG_LEVEL], log_level_names, LOG_LEVEL_COUNT, &level, err) != 0 ||
        option_choice(&values[LOG_FORMAT], log_format_names, LOG_FORMAT_COUNT, &format, err) != 0 ||
        option_count(&values[READY_MAX_LAG], INT32_MAX, &config->ready_max_lag, err) != 0)
        return -1;
    log_set_level((enum log_level)level);
    log_set_format((enum log_format)format);
    return option_duration(&values[SLOW_QUERY], &config->slow_query_us, err);
}

static int read_statement_memory(const struct option_value *values, struct node_config *config,
                                 struct error *err)
{
    size_t share = config->memory_bytes / DEFAULT_STATEMENT_SHARE;
    config->statement_bytes = share < LEAST_DEFAULT_STATEMENT_BYTES  ? LEAST_DEFAULT_STATEMENT_BYTES
                              : share > MOST_DEFAULT_STATEMENT_BYTES ? MOST_DEFAULT_STATEMENT_BYTES
                                                                     : share;
    config->query_bytes = share > config->statement_bytes ? share : config->statement_bytes;
    if (option_size(&values[STATEMENT_MEMORY], MIN_MEMORY_BYTES, &config->statement_bytes, err) != 0)
        return -1;
    if (config->query_bytes < config->statement_bytes)
        config->query_bytes = config->statement_bytes;
    return option_size(&values[QUERY_MEMORY], MIN_MEMORY_BYTES, &config->query_bytes, err);
}

static int configure(const struct option_value *values, struct node_config *config, struct error *err)
{
    *config = (struct node_config){
        .threads = machine_core_count(),
        .memory_bytes = machine_memory_bytes() / 100 * DEFAULT_MEMORY_PERCENT,
    };
    if (read_port(values, LISTEN, &config->listen, err) != 0 ||
        read_port(values, HTTP, &config->http, err) != 0 ||
        option_count(&values[THREADS], NODE_MAX_THREADS, &config->threads, err) != 0 ||
        option_count(&values[MAX_CONNECTIONS], NODE_MAX_CONNECTIONS, &config->max_connections, err) != 0 ||
        option_count(&values[FRAGMENT_COST], INT32_MAX, &config->fragment_cost, err) != 0 ||
        option_size(&values[MEMORY], MIN_MEMORY_BYTES, &config->memory_bytes, err) != 0 ||
        read_statement_memory(values, config, err) != 0 ||
        option_duration(&values[STATEMENT_TIMEOUT], &config->timeouts.statement_us, err) != 0 ||
        option_duration(&values[IDLE_TRANSACTION_TIMEOUT], &config->timeouts.idle_transaction_us, err) != 0 ||
        !(config->collation = collation_find(values[COLLATION].text, err)) ||
        read_monitoring_options(values, config, err) != 0 ||
        read_security_options(values, config, err) != 0 ||
        read_log_options(values, &config->ingest, err) != 0)
        return -1;
    config->keeps_loop_in_reserve = !values[THREADS].text;
    return read_cluster_options(values, config, err);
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
    bool allows_loss;
    if (options_read(&options, argc, argv, &err) != 0 || configure(values, &config, &err) != 0 ||
        option_switch(&values[SOURCE_ALLOW_LOSSY], &allows_loss, &err) != 0)
        status = verb_fail("serve", &err, EXIT_USAGE);
    else if (values[SOURCE].text)
        status = serve_source(&config,
                              &(struct source_flags){values[SOURCE].text, values[SOURCE_TABLES].text,
                                                     values[SOURCE_SLOT].text, values[COLLATION].given,
                                                     allows_loss},
                              argv);
    else if (values[SOURCE_TABLES].text || values[SOURCE_SLOT].text || allows_loss)
        status =
            verb_fail("serve",
                      &(struct error){
                          .message = "--source-allow-lossy, --source-tables and --source-slot need --source"},
                      EXIT_USAGE);
    else if (node_run(&config, &err) != 0)
        status = verb_fail("serve", &err, EXIT_FAILED);
    arena_free(&options.arena);
    return status;
}
