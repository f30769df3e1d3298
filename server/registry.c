#include "server/registry.h"

#include <sys/random.h>

void registry_init(struct registry *registry, size_t limit)
{
    *registry = (struct registry){.mutex = PTHREAD_MUTEX_INITIALIZER, .limit = limit};
}

void registry_free(struct registry *registry)
{
    pthread_mutex_destroy(&registry->mutex);
}

int registry_add(struct registry *registry, struct registration *registration, struct error *err)
{
    if (getrandom(&registration->secret, sizeof registration->secret, 0) != sizeof registration->secret)
        return error_set(err, "XX000", NULL, "could not generate a cancel key");

    pthread_mutex_lock(&registry->mutex);
    bool has_room = registry->count < registry->limit;
    if (has_room) {
        registration->pid = registry->last_pid = registry->last_pid % INT32_MAX + 1;
        registration->next = registry->first;
        registration->link = &registry->first;
        if (registry->first)
            registry->first->link = &registration->next;
        registry->first = registration;
        registry->count++;
    }
    pthread_mutex_unlock(&registry->mutex);
    if (!has_room)
        return error_set(err, "53300", "Close some connections, or raise --max-connections.",
                         "sorry, too many clients already");
    return 0;
}

void registry_remove(struct registry *registry, struct registration *registration)
{
    pthread_mutex_lock(&registry->mutex);
    if (registration->link) {
        *registration->link = registration->next;
        if (registration->next)
            registration->next->link = registration->link;
        registration->link = NULL;
        registry->count--;
    }
    pthread_mutex_unlock(&registry->mutex);
}

size_t registry_count(struct registry *registry)
{
    pthread_mutex_lock(&registry->mutex);
    size_t count = registry->count;
    pthread_mutex_unlock(&registry->mutex);
    return count;
}

void registry_cancel(struct registry *registry, int32_t pid, uint32_t secret)
{
    pthread_mutex_lock(&registry->mutex);
    for (struct registration *each = registry->first; each; each = each->next)
        if (each->pid == pid && each->secret == secret)
            each->interrupted = true;
    pthread_mutex_unlock(&registry->mutex);
}
