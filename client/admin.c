/* ectype status, tables, checkpoint and drain: requests to a node's HTTP port. */
#include "client/node_call.h"
#include "client/option_values.h"
#include "client/table_print.h"
#include "client/verb.h"
#include "server/json_member.h"

#include <assert.h>
#include <curl/curl.h>
#include <unistd.h>

enum { DRAIN_POLL_MS = 100 };

enum { HTTP, JSON, USER, PASSWORD, TLS, TLS_CA, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [HTTP] = {"http", "HOST:PORT", "the HTTP port of any node", "127.0.0.1:9439"},
    [JSON] = {"json", NULL, "print JSON"},
    [USER] = {"user", "NAME", "log in as this user"},
    [PASSWORD] = {"password", "PASSWORD", "that user's; best given as ECTYPE_PASSWORD"},
    [TLS] = {"tls", NULL, "use TLS, and trust the system's authorities"},
    [TLS_CA] = {"tls-ca", "FILE", "use TLS, and trust this authority"},
};

struct request {
    struct node_port http;
    bool json;
    char node[ADDRESS_TEXT_BYTES];
    struct buffer answer;
};

static int list(struct request *request, const char *path, const char *const *main_columns, struct error *err)
{
    if (node_call(&request->http, false, path, &request->answer, err) != 0)
        return -1;
    if (!request->json)
        return table_print(buffer_slice(&request->answer), main_columns, err);
    fputs(buffer_string(&request->answer), stdout);
    return 0;
}

static int list_nodes(struct request *request, struct error *err)
{
    static const char *const main_columns[] = {
        "name",         "sql_address", "role",    "state",         "epoch", "shards",
        "memory_bytes", "cache_hits",  "fetches", "invalidations", NULL};
    return list(request, "/v1/nodes", main_columns, err);
}

static int list_tables(struct request *request, struct error *err)
{
    return list(request, "/v1/tables", NULL, err);
}

static int checkpoint(struct request *request, struct error *err)
{
    if (node_call(&request->http, true, "/v1/checkpoint", &request->answer, err) != 0)
        return -1;
    fputs(request->json ? buffer_string(&request->answer) : "checkpoint taken\n", stdout);
    return 0;
}

struct standing {
    bool listed, draining, asked;
};

/* Leaves `standing` alone if it fails. */
static int look_up(struct request *request, struct standing *standing, struct error *err)
{
    if (node_call(&request->http, false, "/v1/nodes", &request->answer, err) != 0)
        return -1;
    struct json nodes = json_of(buffer_slice(&request->answer));
    if (!json_enter(&nodes, JSON_ARRAY))
        return error_set(err, "08P01", NULL, "the answer is not a list of nodes");
    *standing = (struct standing){0};
    while (json_next_element(&nodes)) {
        struct slice node = json_read(&nodes).text;
        struct json_value name = json_member(node, "name"), state = json_member(node, "state");
        if (json_is(&name, request->node))
            *standing =
                (struct standing){true, json_is(&state, "draining"),
                                  slice_equal(json_member(node, "self").text, slice_of_string("true"))};
    }
    return 0;
}

/* A node may be unready between views, and one that is stopping breaks its calls off. */
static bool may_pass(const struct error *err, const struct standing *standing)
{
    return strncmp(err->sqlstate, "57", 2) == 0 || (standing->asked && error_is(err, "08006"));
}

static int await_departure(struct request *request, struct standing standing, struct error *err)
{
    for (bool was_draining = false;; usleep(DRAIN_POLL_MS * 1000)) {
        if (look_up(request, &standing, err) != 0) {
            if (standing.asked && error_is(err, "08001"))
                return 0;
            if (!may_pass(err, &standing))
                return -1;
        } else if (!standing.listed || (was_draining && !standing.draining)) {
            return 0; /* In the second case it has left, and been started again. */
        }
        was_draining = standing.draining;
    }
}

static int drain(struct request *request, struct error *err)
{
    /* Whether it is the very node that is asked must be known before it goes. Errors are the POST's to tell.
     */
    struct standing standing = {0};
    (void)look_up(request, &standing, err);
    char path[2 * ADDRESS_TEXT_BYTES];
    snprintf(path, sizeof path, "/v1/nodes/%s/drain", request->node);
    if (node_call(&request->http, true, path, &request->answer, err) != 0 &&
        !(standing.asked &&
          error_is(err, "08006"))) /* With nothing to hand over, it may go before it answers. */
        return -1;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "waiting for %s to hand over its shards; interrupting this does not stop it\n",
                request->node);
    if (await_departure(request, standing, err) != 0)
        return -1;
    if (request->json)
        printf("{\"drained\":\"%s\"}\n", request->node);
    else
        printf("%s has left the cluster\n", request->node);
    return 0;
}

static const struct admin_verb {
    const char *name, *description;
    int (*run)(struct request *request, struct error *err);
    bool takes_node;
} verbs[] = {
    {"status", "Lists the nodes, as ectype.nodes does.", list_nodes},
    {"tables", "Lists the tables, as ectype.tables does.", list_tables},
    {"checkpoint", "Takes a checkpoint, and waits until it is durable.", checkpoint},
    {"drain",
     "Moves a node's shards to the others, and waits until it has left. It then exits.\n"
     "NODE is its name in `ectype status`.",
     drain, true},
};

/* A certificate usually has a name, so with TLS the host may be one. */
static int read_port(const struct option_value *values, struct node_port *port, struct error *err)
{
    *port = (struct node_port){values[HTTP].text, values[USER].text, values[PASSWORD].text,
                               .authority = values[TLS_CA].text};
    if (option_switch(&values[TLS], &port->tls, err) != 0)
        return -1;
    port->tls |= port->authority != NULL;
    if (port->user && !port->password)
        return error_set(err, "22023", NULL, "--user needs ECTYPE_PASSWORD or --password");
    union address address;
    return port->tls && !strpbrk(port->address, "/@?#") ? 0 : option_address(&values[HTTP], &address, err);
}

static int read_request(struct options *options, int argc, char **argv, struct request *request,
                        struct error *err)
{
    if (options_read(options, argc, argv, err) != 0 || read_port(options->values, &request->http, err) != 0 ||
        option_switch(&options->values[JSON], &request->json, err) != 0)
        return -1;
    if (options->max_operands == 0)
        return 0;
    union address node;
    if (options->operand_count == 0 || address_read(options->operands[0], &node, err) != 0)
        return error_set(err, "22023", "`ectype status` lists the names.",
                         "give the node's name, which is HOST:PORT");
    address_print(&node, request->node);
    return 0;
}

int admin_main(int argc, char **argv)
{
    const struct admin_verb *verb = verbs;
    for (; strcmp(verb->name, argv[0]) != 0; verb++)
        assert(verb + 1 < verbs + COUNT_OF(verbs));
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = verb->takes_node};
    if (options_want_help(argc, argv)) {
        printf("usage: ectype %s%s [OPTION...]\n\n%s\n\n", verb->name, verb->takes_node ? " NODE" : "",
               verb->description);
        options_print_help(&options, stdout);
        return EXIT_DONE;
    }

    struct request request = {0};
    struct error err;
    int status = EXIT_DONE;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (read_request(&options, argc, argv, &request, &err) != 0)
        status = verb_fail(verb->name, &err, EXIT_USAGE);
    else if (verb->run(&request, &err) != 0 ||
             (fflush(stdout) != 0 && error_set(&err, "58030", NULL, "could not write the output") != 0))
        status = verb_fail(verb->name, &err, EXIT_FAILED);
    curl_global_cleanup();
    buffer_free(&request.answer);
    arena_free(&options.arena);
    return status;
}
