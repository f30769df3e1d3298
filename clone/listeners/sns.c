/* Publishes to Amazon SNS. */
#include "clone/listeners/kind.h"

#include "clone/stores/aws.h"

#include <ctype.h>

enum { MAX_SUBJECT_CHARACTERS = 100, ARN_COLONS = 5, COLONS_BEFORE_REGION = 3 };

struct sns {
    struct listener listener;
    const char *topics[EVENT_TYPE_COUNT], *subject;
    struct aws *clients[EVENT_TYPE_COUNT]; /* topics may be in different regions */
};

static const char *after_colons(const char *text, int count)
{
    for (; text && count > 0; count--)
        text = strchr(text, ':') ? strchr(text, ':') + 1 : NULL;
    return text;
}

static const char *check_topic(const char *topic)
{
    const char *name = after_colons(topic, ARN_COLONS);
    return name && *name && strncmp(topic, "arn:", 4) == 0 && strncmp(after_colons(topic, 2), "sns:", 4) == 0
               ? NULL
               : "must be as arn:aws:sns:REGION:ACCOUNT:NAME";
}

static bool is_subject(const char *text)
{
    size_t count = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (iscntrl(*at))
            return false;
        count += (*at & 0xc0) != 0x80;
    }
    return count < MAX_SUBJECT_CHARACTERS;
}

static int open_client(struct sns *sns, enum event_type type, struct error *err)
{
    struct listener *listener = &sns->listener;
    struct aws_options options = {"sns", setting_text(listener, "region"), setting_text(listener, "endpoint"),
                                  setting_text(listener, "assume-role")};
    const char *region = after_colons(sns->topics[type], COLONS_BEFORE_REGION);
    if (!options.region &&
        !(options.region = arena_string(listener->arena, slice_of(region, strcspn(region, ":")))))
        return error_no_memory(err);
    struct error cause;
    if (setting_switch(listener, "instance-metadata", &options.asks_instance, err) != 0)
        return -1;
    return (sns->clients[type] = aws_open(&options, &cause)) ? 0 : setting_blame(listener, "", &cause, err);
}

static int configure(struct listener *listener, struct error *err)
{
    struct sns *sns = (struct sns *)listener;
    if (setting_topics(listener, check_topic, sns->topics, err) != 0)
        return -1;
    if ((sns->subject = setting_text(listener, "subject")) && !is_subject(sns->subject))
        return setting_refuse(listener, "subject", "must be one line of fewer than 100 characters", err);
    for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++)
        if (sns->topics[type] && open_client(sns, type, err) != 0)
            return -1;
    return 0;
}

static void append_parameter(struct buffer *form, const char *name, const char *value)
{
    buffer_printf(form, "&%s=", name);
    url_append_encoded(form, value, "");
}

static int publish(struct listener *listener, const struct event *event, struct slice message,
                   struct error *err)
{
    const struct sns *sns = (struct sns *)listener;
    const char *topic = sns->topics[event->type];
    if (!topic)
        return 0;
    struct buffer form = {0};
    struct http_reply reply = {0};
    buffer_append_string(&form, "Action=Publish&Version=2010-03-31");
    append_parameter(&form, "TopicArn", topic);
    append_parameter(&form, "Message", (const char *)message.data);
    if (sns->subject)
        append_parameter(&form, "Subject", sns->subject);
    /* Only a FIFO topic has a dot in its name. */
    if (strchr(after_colons(topic, ARN_COLONS), '.'))
        buffer_printf(&form, "&MessageGroupId=ectype&MessageDeduplicationId=%s-%s", event->id.text,
                      event_type_names[event->type]);
    int status = form.failed ? error_no_memory(err)
                             : aws_post_form(sns->clients[event->type], buffer_slice(&form),
                                             listener->deadline_us, &reply, err);
    http_reply_free(&reply);
    buffer_free(&form);
    return status;
}

static void close_clients(struct listener *listener)
{
    for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++)
        aws_close(((struct sns *)listener)->clients[type]);
}

const struct listener_kind sns_listener = {"sns-event-listener",
                                           (const char *const[]){TOPIC_SETTINGS, "region", "subject",
                                                                 "endpoint", "assume-role",
                                                                 "instance-metadata", NULL},
                                           sizeof(struct sns),
                                           configure,
                                           publish,
                                           close_clients};
