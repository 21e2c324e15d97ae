/* Shared libraries that are loaded at their first call. Together they and what they need take
 * several times longer to load than a whole search of a store.
 *
 * Code includes such a library's header from this folder, and calls its functions as usual. There a
 * line for each function turns its name into LAZY(LIBRARY, NAME), which has the same type. The
 * Makefile gathers those lines into the table. A function with no line still works, but it makes
 * every command load its library, and a test says so.
 *
 * Any thread may call. The table of addresses is read-only between loads, as the linker's is. */
#pragma once

#include "base/error.h"

#define LAZY_ROW(library, name) LAZY_##name,
enum lazy_function {
#include "lazy_functions.h"
    LAZY_FUNCTION_COUNT
};
#undef LAZY_ROW

#define LAZY(library, name) (*(__typeof__(name) *)library_function(LAZY_##name))

/* Ends the program with the reason if the library cannot be loaded, as the dynamic linker would. */
void *library_function(enum lazy_function function);

/*
 * Loads a library now, so that the server learns at its start if one is missing. `name` is as in
 * LAZY. A library that this build leaves out is not a failure.
 */
bool library_load(const char *name, struct error *error);
