#include "base/thread.h"

#include <string.h>

int thread_start_for_sql(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                         struct error *err)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SQL_STACK_BYTES);
    int failure = pthread_create(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    if (failure)
        return error_set(err, "53000", NULL, "could not start a thread: %s", strerror(failure));
    if (name)
        pthread_setname_np(*thread, name);
    return 0;
}
