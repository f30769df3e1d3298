#include "replies.h"

#include <stdlib.h>
#include <string.h>

static long big_endian(const uint8_t *bytes, int width)
{
    long number = 0;
    for (int i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

static long little_endian(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (long)bytes[3] << 24;
}

/* A reply is all up to ReadyForQuery. An updated row counts as a row. */
static long read_postgres(const uint8_t *bytes, long size, struct tally *tally)
{
    if (size < 5 || size < 1 + big_endian(bytes + 1, 4))
        return FRAME_PARTIAL;
    if (bytes[0] == 'E')
        return FRAME_ERROR;
    tally->rows += bytes[0] == 'D' || (bytes[0] == 'C' && strcmp((const char *)bytes + 5, "UPDATE 1") == 0);
    tally->replies += bytes[0] == 'Z';
    return 1 + big_endian(bytes + 1, 4);
}

/* Every value but nil is a row. An array's header owes its elements, which then come as frames. */
static long read_redis(const uint8_t *bytes, long size, struct tally *tally)
{
    const uint8_t *line_end = memchr(bytes, '\n', (size_t)size);
    if (!line_end)
        return FRAME_PARTIAL;
    if (bytes[0] == '-')
        return FRAME_ERROR;
    long number = strtol((const char *)bytes + 1, NULL, 10), length = line_end + 1 - bytes;
    if (bytes[0] == '$' && number >= 0)
        length += number + 2;
    if (size < length)
        return FRAME_PARTIAL;
    tally->replies += bytes[0] == '*' && number > 0 ? 1 - number : 1;
    tally->rows += bytes[0] != '*' && number >= 0;
    return length;
}

/* Steps over the head of a MessagePack value and returns how many values it holds. It knows only the kinds
 * that Tarantool puts before the rows. */
static long msgpack_enter(const uint8_t **at)
{
    uint8_t kind = *(*at)++;
    if (kind >= 0x80 && kind <= 0x9f)
        return kind < 0x90 ? 2L * (kind & 15) : kind & 15;
    if (kind == 0xdc || kind == 0xdd) {
        int width = kind == 0xdc ? 2 : 4;
        *at += width;
        return big_endian(*at - width, width);
    }
    if (kind >= 0xa0 && kind <= 0xbf)
        *at += kind & 31;
    else if (kind == 0xd9)
        *at += 1 + **at;
    else if (kind >= 0xcc && kind <= 0xcf)
        *at += 1 << (kind - 0xcc);
    return 0;
}

/* The length and the header have fixed widths. The body is a map, in which the rows come last. */
static long read_tarantool(const uint8_t *bytes, long size, struct tally *tally)
{
    enum { STATUS_AT = 8, BODY_AT = 28, KEY_DATA = 0x30 };
    if (size < 5 || size < 5 + big_endian(bytes + 1, 4))
        return FRAME_PARTIAL;
    if (big_endian(bytes + STATUS_AT, 4) != 0)
        return FRAME_ERROR;
    const uint8_t *at = bytes + BODY_AT;
    for (long before = msgpack_enter(&at) - 2; before > 0; before--)
        before += msgpack_enter(&at);
    if (*at++ != KEY_DATA)
        return FRAME_ERROR;
    tally->rows += msgpack_enter(&at);
    tally->replies++;
    return 5 + big_endian(bytes + 1, 4);
}

/* A reply does not name its operation, so requests carry the operation's code as their id. */
static long read_ignite(const uint8_t *bytes, long size, struct tally *tally)
{
    enum { ID_AT = 4, STATUS_AT = 12, BODY_AT = 16, CURSOR_AND_COLUMNS = 12 };
    enum { GET = 1000, PUT = 1001, GET_ALL = 1003, NULL_VALUE = 101 };
    if (size < 4 || size < 4 + little_endian(bytes))
        return FRAME_PARTIAL;
    if (little_endian(bytes + STATUS_AT) != 0)
        return FRAME_ERROR;
    long operation = little_endian(bytes + ID_AT);
    if (operation == PUT)
        tally->rows++;
    else if (operation == GET)
        tally->rows += bytes[BODY_AT] != NULL_VALUE;
    else
        tally->rows += little_endian(bytes + BODY_AT + (operation == GET_ALL ? 0 : CURSOR_AND_COLUMNS));
    tally->replies++;
    return 4 + little_endian(bytes);
}

frame_reader *frame_reader_named(const char *protocol)
{
    static const struct {
        const char *name;
        frame_reader *read;
    } readers[] = {{"postgres", read_postgres},
                   {"redis", read_redis},
                   {"tarantool", read_tarantool},
                   {"ignite", read_ignite}};
    for (size_t i = 0; i < sizeof readers / sizeof readers[0]; i++)
        if (strcmp(readers[i].name, protocol) == 0)
            return readers[i].read;
    return NULL;
}
