/* Preloaded under valgrind by `make memcheck`.
 *
 * The servers link jemalloc statically under prefixed names, so valgrind sees none of their
 * allocations, nor the module's. These replacements send them to libc, which it does see. */

#include <malloc.h>
#include <stdlib.h>
#include <valgrind/valgrind.h>

/* NONE is valgrind's name for the executable. */
#define REPLACE(name) I_REPLACE_SONAME_FNNAME_ZU(NONE, name)

void *REPLACE(je_malloc)(size_t size) { return malloc(size); }
void *REPLACE(je_calloc)(size_t count, size_t size) { return calloc(count, size); }
void *REPLACE(je_realloc)(void *block, size_t size) { return realloc(block, size); }
void REPLACE(je_free)(void *block) { free(block); }
size_t REPLACE(je_malloc_usable_size)(void *block) { return malloc_usable_size(block); }

void REPLACE(je_sdallocx)(void *block, size_t size, int flags) {
    (void)size, (void)flags;
    free(block);
}
