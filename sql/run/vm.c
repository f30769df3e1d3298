#include "sql/run/vm.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_IDLE_HANDLES = 16, MAX_IDLE_STATEMENTS = 32 };

struct vm {
    struct vm *next_idle;
    sqlite3 *database;
    sqlite3_stmt *idle[MAX_IDLE_STATEMENTS]; /* the most recently used last */
    size_t idle_count;
};

struct vm_pool {
    pthread_mutex_t mutex;
    struct vm *idle;
    size_t idle_count;
};

/* Its memory statistics take a global lock. */
static void configure_sqlite(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_initialize();
}

struct vm_pool *vm_pool_create(void)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
    pthread_once(&configured, configure_sqlite);
    struct vm_pool *pool = calloc(1, sizeof *pool);
    if (pool)
        pthread_mutex_init(&pool->mutex, NULL);
    return pool;
}

static void close_vm(struct vm *vm)
{
    for (size_t i = 0; i < vm->idle_count; i++)
        sqlite3_finalize(vm->idle[i]);
    sqlite3_close(vm->database);
    free(vm);
}

void vm_pool_destroy(struct vm_pool *pool)
{
    for (struct vm *vm = pool->idle, *next; vm; vm = next) {
        next = vm->next_idle;
        close_vm(vm);
    }
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

static struct vm *open_vm(void)
{
    struct vm *vm = calloc(1, sizeof *vm);
    if (!vm)
        return NULL;
    if (sqlite3_open_v2(":memory:", &vm->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ==
            SQLITE_OK &&

        vm_table_register(vm->database) == SQLITE_OK)
        return vm;
    close_vm(vm);
    return NULL;
}

static struct vm *acquire(struct vm_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct vm *vm = pool->idle;
    if (vm) {
        pool->idle = vm->next_idle;
        pool->idle_count--;
    }
    pthread_mutex_unlock(&pool->mutex);
    return vm ? vm : open_vm();
}

void vm_release(struct vm_pool *pool, struct vm *vm)
{
    pthread_mutex_lock(&pool->mutex);
    bool has_room = pool->idle_count < MAX_IDLE_HANDLES;
    if (has_room) {
        vm->next_idle = pool->idle;
        pool->idle = vm;
        pool->idle_count++;
    }
    pthread_mutex_unlock(&pool->mutex);
    if (!has_room)
        close_vm(vm);
}

/* SQLITE_ABORT is how our own callbacks say that they have described the failure. */
static int describe_failure(struct execution *execution, int code)
{
    if (code == SQLITE_ABORT)
        return -1;
    if (code == SQLITE_NOMEM || code == SQLITE_TOOBIG)
        return execution_no_memory(execution);
    return error_set(execution->err, "XX000", NULL, "SQLite failed: %s",
                     sqlite3_errmsg(execution->vm->database));
}

static sqlite3_stmt *take_idle(struct vm *vm, size_t place)
{
    sqlite3_stmt *statement = vm->idle[place];
    memmove(&vm->idle[place], &vm->idle[place + 1], (--vm->idle_count - place) * sizeof(sqlite3_stmt *));
    return statement;
}

sqlite3_stmt *vm_borrow(struct execution *execution, const char *sql)
{
    if (!execution->vm && !(execution->vm = acquire(execution->vm_pool))) {
        execution_no_memory(execution);
        return NULL;
    }
    struct vm *vm = execution->vm;
    for (size_t i = vm->idle_count; i-- > 0;)
        if (strcmp(sqlite3_sql(vm->idle[i]), sql) == 0)
            return take_idle(vm, i);
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v3(vm->database, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
    if (code != SQLITE_OK)
        describe_failure(execution, code);
    return statement;
}

void vm_return(struct execution *execution, sqlite3_stmt *statement)
{
    if (!statement)
        return;
    struct vm *vm = execution->vm;
    sqlite3_reset(statement);
    if (vm->idle_count == MAX_IDLE_STATEMENTS)
        sqlite3_finalize(take_idle(vm, 0));
    vm->idle[vm->idle_count++] = statement;
}

void vm_bind(sqlite3_stmt *statement, int place, struct vm_input *input)
{
    sqlite3_bind_pointer(statement, place, input, VM_POINTER_TYPE, NULL);
}

int vm_step(struct execution *execution, sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);
    return code == SQLITE_ROW ? 1 : code == SQLITE_DONE ? 0 : describe_failure(execution, code);
}
