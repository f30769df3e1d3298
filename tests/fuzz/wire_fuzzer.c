/* PostgreSQL's protocol, and the SQL inside it, on a node with no tables. */
#include "fuzzer.h"

#include "server/pgwire/wire.h"
#include "sql/command/log_writer.h"
#include "sql/node_facts.h"
#include "storage/warmer.h"
#include "types/collation.h"

enum { MAX_TURNS = 100 };

static int refuse_definition(void *self, const struct change *changes, size_t count, struct error *notice,
                             struct error *err)
{
    (void)self, (void)changes, (void)count, (void)notice;
    return error_set(err, "58030", NULL, "there is no log");
}

static int refuse_resumption(void *self, uint32_t table_id, bool skip, struct error *err)
{
    (void)table_id, (void)skip;
    return refuse_definition(self, NULL, 0, NULL, err);
}

static int refuse_checkpoint(void *self, struct error *err)
{
    return refuse_definition(self, NULL, 0, NULL, err);
}

static int has_reached(void *self, struct slice position, struct error *err)
{
    (void)self, (void)position, (void)err;
    return 1;
}

static int64_t fresh_as_of_us(void *self)
{
    (void)self;
    return 0;
}

/* False once the connection is over. */
static bool deliver(struct wire *wire, struct slice bytes)
{
    size_t room;
    uint8_t *space = wire_input_space(wire, &room);
    if (!space || room < bytes.size)
        return false;
    memcpy(space, bytes.data, bytes.size);
    wire_input_arrived(wire, bytes.size);
    wire_warm(wire);
    warmer_run(wire->host->warmer);
    enum wire_status status = WIRE_YIELDS;
    for (int turn = 0; turn < MAX_TURNS && status != WIRE_NEEDS_INPUT && status != WIRE_CLOSED; turn++) {
        status = wire_advance(wire, status == WIRE_NEEDS_COMMAND_THREAD ? THREAD_COMMAND
                                    : status == WIRE_YIELDS             ? THREAD_LOOP
                                                                        : THREAD_QUERY);
        wire_output_sent(wire, status);
    }
    return status == WIRE_NEEDS_INPUT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char start_up[] = "\0\0\0\0\0\3\0\0user\0u\0statement_timeout\0"
                                   "100\0ectype.statement_memory\0"
                                   "8MB\0application_name\0";
    static const struct log_writer log = {
        .define = refuse_definition, .resume = refuse_resumption, .checkpoint = refuse_checkpoint};
    static const struct node_facts facts = {
        .has_reached = has_reached, .fresh_as_of_us = fresh_as_of_us, .collation = &collation_c_utf8};
    static const atomic_bool ready = true;
    static struct security security;
    struct registry registry;
    struct error err;
    registry_init(&registry, 1);
    struct wire_host host = {.store = store_create(1 << 20, &err),
                             .engine = engine_create(&err),
                             .log = &log,
                             .facts = &facts,
                             .registry = &registry,
                             .ready = &ready,
                             .security = &security};
    host.warmer = warmer_create(host.store, &err);
    struct wire wire;
    wire_init(&wire, &host);

    struct reader input = reader_of(slice_of(data, size));
    uint8_t choice = reader_byte(&input), packet[sizeof start_up + 1] = {0};
    bool open = true;
    if (choice != 0) {
        memcpy(packet, start_up, sizeof start_up);
        store_be32(packet, sizeof packet);
        open = deliver(&wire, slice_of(packet, sizeof packet));
        assert(open);
    }
    if (choice == 'Q') {
        uint8_t header[5] = {'Q'};
        store_be32(header + 1, (uint32_t)(input.rest.size + sizeof header));
        open = deliver(&wire, slice_of(header, sizeof header));
    }
    for (size_t step = choice + 1u; open && input.rest.size > 0;)
        open = deliver(&wire, reader_bytes(&input, step < input.rest.size ? step : input.rest.size));
    if (open && choice == 'Q')
        deliver(&wire, slice_of("", 1));
    wire_free(&wire);
    warmer_destroy(host.warmer);
    engine_destroy(host.engine);
    store_destroy(host.store);
    registry_free(&registry);
    return 0;
}
