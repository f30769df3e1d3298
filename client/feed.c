/* An event that a table cannot take stops it for good, so what can be checked without the table is checked
 * here, and a file is checked whole before any of it is appended. */
#include "client/feed.h"

#include "client/verb.h"
#include "ingest/format/decoder.h"
#include "ingest/log/event_log.h"
#include "ingest/log/topic_file.h"
#include "storage/change.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 256 << 10 };

static const char usage[] =
    "usage: ectype feed TOPIC [FILE] [--data DIR]\n"
    "Appends change events to a topic of the embedded log, from FILE or standard input.\n"
    "Each line is a JSON event, or KEY<tab>EVENT. A key with an empty or null event is a tombstone.\n"
    "  --data DIR   the node's data folder [$ECTYPE_DATA, or ./ectype-data]\n";

struct feed {
    const char *input_name;
    int input;
    struct buffer unread;
    uint64_t line;
    struct topic_appender *appender; /* NULL while the input is only being checked */
};

static bool is_blank(struct slice text)
{
    struct json json = json_of(text);
    return json_peek(&json) == JSON_NONE && json.at == json.end;
}

static int check_json(struct slice text, enum json_kind *kind, struct error *err)
{
    struct json json = json_of(text);
    *kind = json_read(&json).kind;
    return json_finish(&json, err);
}

static bool is_event(struct slice text)
{
    struct event event;
    struct error ignored;
    struct decoder *decoder = decoder_create("debezium", NULL, &ignored);
    bool decoded = decoder && decoder_decode(decoder, slice_of(NULL, 0), text, &event, &ignored) == 0;
    decoder_destroy(decoder);
    return decoded;
}

/* A tab is white space in JSON too, so it ends a key only if the line is not an event as it stands. */
static void split_line(struct slice line, struct slice *key, struct slice *value)
{
    const uint8_t *tab = memchr(line.data, '\t', line.size);
    enum json_kind kind;
    struct error ignored;
    *key = slice_of(NULL, 0);
    *value = line;
    if (!tab || (check_json(line, &kind, &ignored) == 0 && is_event(line)))
        return;
    *key = slice_of(line.data, (size_t)(tab - line.data));
    *value = slice_after(line, key->size + 1);
    if (slice_equal(*key, slice_of_string("null"))) /* as Kafka's console consumer prints none */
        key->size = 0;
}

static int take_line(struct feed *feed, struct slice line, struct error *err)
{
    struct slice key, value;
    enum json_kind kind = JSON_NULL;
    if (feed->line == 1)
        line = slice_without_bom(line);
    if (is_blank(line))
        return 0;
    if (text_check(line, err) != 0)
        return error_set(err, "22021", "Convert the file to UTF-8.", "%s", err->message);
    split_line(line, &key, &value);
    if (!is_blank(value) && check_json(value, &kind, err) != 0)
        return error_set(err, "22P02", "Give each event a line of its own, as `jq -c` does.", "%s",
                         err->message);
    if (kind != JSON_OBJECT && kind != JSON_NULL)
        return error_set(err, "22P02", kind == JSON_ARRAY ? "`jq -c '.[]'` gives each element a line." : NULL,
                         "the event is %s, not an object", json_kind_name(kind));
    value.size = kind == JSON_NULL ? 0 : value.size;
    return feed->appender ? topic_appender_add(feed->appender, key, value, err) : 0;
}

/* Takes the whole lines, none of which ends before `searched`, and keeps the rest. */
static int take_lines(struct feed *feed, size_t searched, struct error *err)
{
    struct slice rest = buffer_slice(&feed->unread);
    for (;; searched = 0) {
        const uint8_t *newline = memchr(rest.data + searched, '\n', rest.size - searched);
        struct slice line = slice_of(rest.data, newline ? (size_t)(newline - rest.data) : rest.size);
        if (!newline && line.size <= MESSAGE_MAX_BYTES)
            break;
        feed->line++;
        if (line.size > MESSAGE_MAX_BYTES)
            error_describe(err, "54000", NULL, "the line is longer than %d bytes", MESSAGE_MAX_BYTES);
        if (line.size > MESSAGE_MAX_BYTES || take_line(feed, line, err) != 0) {
            if (strncmp(err->sqlstate, "22", 2) == 0 || error_is(err, "54000"))
                error_context(err, "line %" PRIu64, feed->line);
            return -1;
        }
        rest = slice_after(rest, line.size + 1);
    }
    if (rest.size < feed->unread.size)
        memmove(feed->unread.data, rest.data, rest.size);
    feed->unread.size = rest.size;
    return 0;
}

static bool would_wait(int input)
{
    return poll(&(struct pollfd){input, POLLIN}, 1, 0) == 0;
}

static int read_input(struct feed *feed, struct error *err)
{
    feed->line = 0;
    for (ssize_t got = 1; got > 0;) {
        if (feed->appender && would_wait(feed->input) && topic_appender_flush(feed->appender, err) != 0)
            return -1;
        size_t searched = feed->unread.size;
        uint8_t *space = buffer_reserve(&feed->unread, READ_BYTES);
        if (!space)
            return error_no_memory(err);
        got = read(feed->input, space, READ_BYTES);
        if (got < 0)
            return file_error("read", feed->input_name, err);
        if (got == 0)
            *space = '\n';
        feed->unread.size += got > 0 ? (size_t)got : 1;
        if (take_lines(feed, searched, err) != 0)
            return -1;
    }
    return 0;
}

static int check_if_file(struct feed *feed, struct error *err)
{
    off_t start = isatty(feed->input) ? -1 : lseek(feed->input, 0, SEEK_CUR);
    if (start < 0)
        return 0;
    if (read_input(feed, err) != 0)
        return -1;
    return lseek(feed->input, start, SEEK_SET) < 0 ? file_error("read", feed->input_name, err) : 0;
}

static int append_input(struct feed *feed, const char *data_folder, const char *topic, uint64_t *count,
                        struct error *err)
{
    struct topic_appender appender;
    struct error later;
    feed->appender = &appender;
    int status = topic_appender_open(&appender, data_folder, topic, err) == 0 ? read_input(feed, err) : -1;
    /* The events before a bad line go in, so that the count says where to go on from. */
    if (topic_appender_flush(&appender, status == 0 ? err : &later) != 0)
        status = -1;
    *count = appender.written_count;
    topic_appender_close(&appender);
    feed->appender = NULL;
    return status;
}

static int feed_topic(const char *data_folder, const char *topic, const char *file)
{
    struct error err;
    uint64_t count = 0;
    bool piped = !file || strcmp(file, "-") == 0;
    struct feed feed = {piped ? "standard input" : file,
                        piped ? STDIN_FILENO : open(file, O_RDONLY | O_CLOEXEC)};
    bool failed = (feed.input < 0 && file_error("open", feed.input_name, &err) != 0) ||
                  topic_name_check(topic, &err) != 0 || check_if_file(&feed, &err) != 0 ||
                  append_input(&feed, data_folder, topic, &count, &err) != 0;
    if (failed && err.context[0])
        fprintf(stderr, "ectype feed: %s, %s: %s\n", feed.input_name, err.context, err.message);
    else if (failed)
        fprintf(stderr, "ectype feed: %s\n", err.message);
    if (failed && err.hint[0])
        fprintf(stderr, "%s\n", err.hint);
    fprintf(failed ? stderr : stdout, "appended %" PRIu64 " event%s to %s\n", count, count == 1 ? "" : "s",
            topic);
    buffer_free(&feed.unread);
    if (!piped && feed.input >= 0)
        close(feed.input);
    return failed ? EXIT_FAILED : EXIT_DONE;
}

int feed_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"data", required_argument, NULL, 'd'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *data_folder = getenv("ECTYPE_DATA");
    int option;
    while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'd')
        data_folder = optarg;
    int count = argc - optind;
    if (option != -1 || count < 1 || count > 2) {
        fputs(usage, option == 'h' ? stdout : stderr);
        return option == 'h' ? EXIT_DONE : EXIT_USAGE;
    }
    return feed_topic(data_folder && data_folder[0] ? data_folder : "./ectype-data", argv[optind],
                      count == 2 ? argv[optind + 1] : NULL);
}
