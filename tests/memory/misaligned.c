/* A module that loads xhash with an allocator whose blocks are aligned to 8 bytes and never to 16,
 * as those of a server built with NO_MALLOC_USABLE_SIZE are. The server is otherwise untouched. */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef int (*GetApi)(const char *name, void *function);
typedef int (*OnLoad)(void *context, void *arguments, int count);

static GetApi servers_get_api;

static void *allocate(size_t size) { return (char *)aligned_alloc(16, (size + 23) / 16 * 16) + 8; }

static void release(void *block) {
    if (block) free((char *)block - 8);
}

static int get_api(const char *name, void *function) {
    if (!strcmp(name, "RedisModule_Alloc")) *(void **)function = allocate;
    else if (!strcmp(name, "RedisModule_Free")) *(void **)function = release;
    else return servers_get_api(name, function);
    return 0;
}

/* A module finds every API function through the first word of its load context. */
int RedisModule_OnLoad(GetApi *context, void *arguments, int count) {
    void *xhash = dlopen(getenv("XHASH_LIBRARY"), RTLD_NOW);
    if (!xhash) return 1;
    servers_get_api = *context;
    *context = get_api;
    return ((OnLoad)dlsym(xhash, "RedisModule_OnLoad"))(context, arguments, count);
}
