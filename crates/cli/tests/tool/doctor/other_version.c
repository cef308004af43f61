/* A module that loads xhash, and tells the server that its version is 91.2.3. */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef int (*GetApi)(const char *name, void *function);

static GetApi real_get_api;
static void (*real_describe)(void *context, const char *name, int version, int api);

static void describe(void *context, const char *name, int version, int api) {
    real_describe(context, name, 910203, api);
}

static int get_api(const char *name, void *function) {
    if (strcmp(name, "RedisModule_SetModuleAttribs")) return real_get_api(name, function);
    *(void **)function = describe;
    return real_get_api(name, &real_describe);
}

/* A module finds every API function through the first word of its load context. */
int RedisModule_OnLoad(GetApi *context, void *arguments, int count) {
    int (*load)(void *, void *, int) =
        dlsym(dlopen(getenv("XHASH_LIBRARY"), RTLD_NOW), "RedisModule_OnLoad");
    real_get_api = *context;
    *context = get_api;
    return load(context, arguments, count);
}
