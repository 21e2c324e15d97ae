#include "library/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "lazy_sonames.h"

enum { LARGEST_PAGE = 64 * KIB };

static const struct {
    const char *library;
    const char *soname;
    const char *name;
} functions[] = {
#define LAZY_ROW(library, name) {#library, SONAME_##library, #name},
#include "lazy_functions.h"
};

/* The table is aligned to fill whole pages, so that mprotect can make it read-only. */
static struct {
    alignas(LARGEST_PAGE) void *_Atomic addresses[LAZY_FUNCTION_COUNT];
} table;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool fill_table(const char *soname)
{
    void *library = dlopen(soname, RTLD_NOW);
    for (size_t i = 0; library && i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].soname, soname) != 0)
            continue;
        table.addresses[i] = dlsym(library, functions[i].name);
        if (!table.addresses[i])
            return false;
    }
    return library;
}

static bool load(const char *soname, struct error *error)
{
    pthread_mutex_lock(&loading);
    bool loaded = mprotect(&table, sizeof table, PROT_READ | PROT_WRITE) == 0 ||
                  error_from_errno(error, "cannot load %s", soname);
    if (loaded && !fill_table(soname))
        loaded = error_set(error, "cannot load %s; install the package that has it", dlerror());
    mprotect(&table, sizeof table, PROT_READ);
    pthread_mutex_unlock(&loading);
    return loaded;
}

void *library_function(enum lazy_function function)
{
    struct error error;
    if (!table.addresses[function] && !load(functions[function].soname, &error)) {
        diag(DIAG_ERROR, "%s", error.text);
        _exit(1);
    }
    return table.addresses[function];
}

bool library_load(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].library, name) == 0 && !table.addresses[i] &&
            !load(functions[i].soname, error))
            return false;
    }
    return true;
}
