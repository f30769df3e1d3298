/* Reads a job's `*-event-listener` blocks into the form that listeners take. */
#include "clone/job/keys.h"

enum { BLOCK_LEVELS = 3 };

/* Keys are met in the file's order, so lines are counted once. */
struct line_counter {
    const uint8_t *at;
    size_t line;
};

static void convert(const struct object *parent, const struct member *member, int levels,
                    struct line_counter *counter, struct job_setting *setting)
{
    for (; counter->at < member->name.text.data; counter->at++)
        counter->line += *counter->at == '\n';
    struct json_value value = member->value;
    const char *key = text_from(parent, "(a key)", member->name);
    *setting = (struct job_setting){key ? key : "", .is_list = value.kind == JSON_ARRAY, counter->line};
    if (value.kind == JSON_BOOL)
        setting->text = *value.text.data == 't' ? "true" : "false";
    if (value.kind == JSON_STRING || value.kind == JSON_NUMBER)
        setting->text = text_from(parent, setting->key, value);
    if (value.kind != JSON_OBJECT || levels == 1)
        return;
    struct object block = open_container(parent, setting->key, value, JSON_OBJECT);
    struct job_setting *members = parsing_allocate(parent->parsing, block.count, sizeof *members);
    for (size_t i = 0; members && i < block.count; i++)
        convert(&block, &block.members[i], levels - 1, counter, &members[setting->member_count++]);
    setting->members = members;
}

void job_read_listeners(struct object *root, struct slice file, struct job *job)
{
    struct line_counter counter = {file.data, 1};
    job->listener_blocks = parsing_allocate(root->parsing, root->count, sizeof *job->listener_blocks);
    for (size_t i = 0; job->listener_blocks && i < root->count; i++) {
        struct member *member = &root->members[i];
        const char *key = text_from(root, "(a key)", member->name);
        if (!key || !listeners_own_key(key))
            continue;
        member->used = true;
        if (member->value.kind != JSON_NULL)
            convert(root, member, BLOCK_LEVELS, &counter, &job->listener_blocks[job->listener_count++]);
    }
}
