#include "clone/replicate/yaml_tree.h"

#include "base/buffer.h"

#include <yaml.h>

struct anchor {
    struct anchor *next;
    const char *name;
    struct job_setting setting;
};

struct building {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct slice text;
    struct arena *arena;
    struct anchor *anchors;
    size_t anchor_count;
    struct error *err;
};

static size_t line_of(const struct building *b)
{
    return b->event.start_mark.line + 1;
}

static int advance(struct building *b)
{
    const yaml_parser_t *parser = &b->parser;
    yaml_event_delete(&b->event);
    if (yaml_parser_parse(&b->parser, &b->event))
        return 0;
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset && i < b->text.size;
         i++)
        line += b->text.data[i] == '\n';
    return job_line_error(b->err, line, "invalid YAML: %s",
                          parser->problem ? parser->problem : "out of memory");
}

static int read_scalar(struct building *b, const char **text)
{
    struct slice value = slice_of(b->event.data.scalar.value, b->event.data.scalar.length);
    if (memchr(value.data, 0, value.size))
        return job_line_error(b->err, line_of(b), "a value has a zero byte");
    if (!(*text = arena_string(b->arena, value)))
        return error_no_memory(b->err);
    if (b->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!**text || strcmp(*text, "~") == 0 || strcasecmp(*text, "null") == 0))
        *text = NULL;
    return 0;
}

static int read_key(struct building *b, const struct buffer *earlier, const char **key)
{
    const struct job_setting *members = (const void *)earlier->data;
    *key = NULL;
    if (b->event.type == YAML_SCALAR_EVENT && read_scalar(b, key) != 0)
        return -1;
    if (!*key)
        return job_line_error(b->err, line_of(b), "expected the name of a key");
    for (size_t i = 0; i < earlier->size / sizeof *members; i++)
        if (strcmp(members[i].key, *key) == 0)
            return job_line_error(b->err, line_of(b), "\"%s\" is given twice", *key);
    return advance(b);
}

static int read_value(struct building *b, int depth, struct job_setting *setting);

static int read_members(struct building *b, int depth, struct job_setting *setting)
{
    struct buffer members = {0};
    size_t most = setting->is_list ? YAML_MAX_ITEMS : YAML_MAX_KEYS;
    int status = depth < YAML_MAX_DEPTH ? 0 : job_line_error(b->err, line_of(b), "it is nested too deeply");
    while (status == 0 && (status = advance(b)) == 0 && b->event.type != YAML_SEQUENCE_END_EVENT &&
           b->event.type != YAML_MAPPING_END_EVENT) {
        struct job_setting member = {0};
        const char *key = NULL;
        size_t line = line_of(b);
        if (++setting->member_count > most)
            status = job_line_error(b->err, line, "there are more than %zu entries", most);
        else if ((setting->is_list || (status = read_key(b, &members, &key)) == 0))
            status = read_value(b, depth + 1, &member);
        member.key = key;
        member.line = line;
        buffer_append(&members, &member, sizeof member);
    }
    if (status == 0 && members.size > 0)
        setting->members = arena_copy(b->arena, members.data, members.size);
    if (status == 0 && (members.failed || (members.size > 0 && !setting->members)))
        status = error_no_memory(b->err);
    buffer_free(&members);
    return status;
}

static int read_alias(struct building *b, struct job_setting *setting)
{
    for (const struct anchor *anchor = b->anchors; anchor; anchor = anchor->next)
        if (strcmp(anchor->name, (const char *)b->event.data.alias.anchor) == 0) {
            *setting = anchor->setting;
            return 0;
        }
    return job_line_error(b->err, line_of(b), "an alias has no anchor before it");
}

/* From its first event, which is the current one, to its last. */
static int read_value(struct building *b, int depth, struct job_setting *setting)
{
    const yaml_event_t *event = &b->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(b, setting);
    *setting = (struct job_setting){.is_list = event->type == YAML_SEQUENCE_START_EVENT, .line = line_of(b)};
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : setting->is_list               ? event->data.sequence_start.anchor
                                                               : event->data.mapping_start.anchor;
    if (name && ++b->anchor_count > YAML_MAX_KEYS)
        return job_line_error(b->err, line_of(b), "there are more than %d anchors", YAML_MAX_KEYS);
    struct anchor *anchor = name ? arena_alloc(b->arena, sizeof *anchor) : NULL;
    if (name && (!anchor || !(anchor->name = arena_string(b->arena, slice_of_string((const char *)name)))))
        return error_no_memory(b->err);
    if ((event->type == YAML_SCALAR_EVENT ? read_scalar(b, &setting->text)
                                          : read_members(b, depth, setting)) != 0)
        return -1;
    if (anchor) {
        *anchor = (struct anchor){b->anchors, anchor->name, *setting};
        b->anchors = anchor;
    }
    return 0;
}

static int read_stream(struct building *b, struct job_setting *root)
{
    *root = (struct job_setting){.line = 1};
    for (size_t documents = 0; advance(b) == 0;) {
        if (b->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (b->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (documents++ > 0)
            return job_line_error(b->err, line_of(b), "expected only one document");
        if (advance(b) != 0 || read_value(b, 0, root) != 0)
            return -1;
    }
    return -1;
}

int yaml_tree_read(struct slice text, struct arena *arena, struct job_setting *root, struct error *err)
{
    struct building b = {.text = text, .arena = arena, .err = err};
    if (text.size > YAML_MAX_BYTES)
        return error_set(err, "54000", NULL, "the job file is larger than %d bytes", YAML_MAX_BYTES);
    if (!yaml_parser_initialize(&b.parser))
        return error_no_memory(err);
    yaml_parser_set_input_string(&b.parser, text.size ? text.data : (const uint8_t *)"", text.size);
    int status = read_stream(&b, root);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    return status;
}
