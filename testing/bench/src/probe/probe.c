/* A module that stores nothing, for the benchmark alone. What its commands cost is the server's
 * work and the module API's, which no module can avoid. It declares the few API functions that it
 * uses, so that it builds without the server's header. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Context Context;
typedef struct Cursor Cursor;
typedef struct Key Key;
typedef struct String String;
typedef struct Type Type;
typedef struct { uint64_t milliseconds, sequence; } StreamId;
typedef int Command(Context *, String **, int);
typedef void Visit(Key *, String *, String *, void *);

/* Version 1 of a data type's callbacks. Nothing is ever saved. */
typedef struct {
    uint64_t version;
    void *load, *save, *rewrite, *memory_usage, *digest;
    void (*free)(void *);
} Callbacks;

enum { OK = 0, FAILED = 1, READ = 1, WRITE = 2, AUTO_ID = 1, HASH_EVENT = 1 << 6 };

static void (*SetModuleAttribs)(Context *, const char *, int, int);
static int (*CreateCommand)(Context *, const char *, Command *, const char *, int, int, int);
static Type *(*CreateDataType)(Context *, const char *, int, Callbacks *);
static Key *(*OpenKey)(Context *, String *, int);
static void (*CloseKey)(Key *);
static Type *(*ModuleTypeGetType)(Key *);
static int (*ModuleTypeSetValue)(Key *, Type *, void *);
static const char *(*StringPtrLen)(const String *, size_t *);
static int (*StringToLongLong)(const String *, long long *);
static int (*StreamAdd)(Key *, int, StreamId *, String **, int64_t);
static String *(*CreateStringFromStreamID)(Context *, const StreamId *);
static void (*FreeString)(Context *, String *);
static int (*Replicate)(Context *, const char *, const char *, ...);
static int (*ReplicateVerbatim)(Context *);
static int (*NotifyKeyspaceEvent)(Context *, int, const char *, String *);
static int (*ReplyWithLongLong)(Context *, long long);
static Cursor *(*ScanCursorCreate)(void);
static void (*ScanCursorDestroy)(Cursor *);
static int (*ScanKey)(Key *, Cursor *, Visit *, void *);
static void *(*RegisterCommandFilter)(Context *, void (*)(void *), int);

static Type *type;
static char nothing;

static void free_nothing(void *value) { (void)value; }

/* PROBEGET key ... replies 1 if PROBESET has made the key. */
static int get(Context *context, String **words, int count) {
    if (count < 2) return ReplyWithLongLong(context, 0);
    Key *key = OpenKey(context, words[1], READ);
    int is_there = ModuleTypeGetType(key) == type;
    CloseKey(key);
    return ReplyWithLongLong(context, is_there);
}

/* PROBESET key word ... makes the key if it is missing, replicates, notifies and replies 1. */
static int set(Context *context, String **words, int count) {
    if (count < 3) return ReplyWithLongLong(context, 0);
    Key *key = OpenKey(context, words[1], READ | WRITE);
    if (ModuleTypeGetType(key) != type) ModuleTypeSetValue(key, type, &nothing);
    CloseKey(key);

    /* A relative time must reach replicas as an absolute one, so such a command has to be built
     * anew. Any other can go as it came, which costs less. */
    int status;
    if ((count == 7 || count == 8) && strcmp(StringPtrLen(words[2], NULL), "EX") == 0) {
        status = Replicate(context, "PROBESET", count == 8 ? "sssssss" : "ssssss", words[1],
                           words[2], words[3], words[4], words[5], words[6], words[count - 1]);
    } else {
        status = ReplicateVerbatim(context);
    }
    status |= NotifyKeyspaceEvent(context, HASH_EVENT, "hset", words[1]);
    return ReplyWithLongLong(context, status == OK);
}

/* PROBEADD stream times, then four names with their values: appends that entry so many times,
 * replicates each with its id, and replies with the number appended. */
static int add(Context *context, String **words, int count) {
    long long times, added = 0;
    if (count != 11 || StringToLongLong(words[2], &times) != OK) {
        return ReplyWithLongLong(context, 0);
    }
    Key *key = OpenKey(context, words[1], READ | WRITE);
    StreamId id;
    while (added < times && StreamAdd(key, AUTO_ID, &id, words + 3, 4) == OK) {
        String *text = CreateStringFromStreamID(NULL, &id);
        int status = Replicate(context, "XADD", "ssv", words[1], text, words + 3, (size_t)8);
        FreeString(NULL, text);
        if (status != OK) break;
        added++;
    }
    CloseKey(key);
    return ReplyWithLongLong(context, added);
}

static void count_field(Key *key, String *name, String *value, void *count) { ++*(long long *)count; }

/* PROBEWALK key is shown each field of a native hash or member of a set, and replies how many. */
static int walk(Context *context, String **words, int count) {
    if (count != 2) return ReplyWithLongLong(context, 0);
    long long fields = 0;
    Key *key = OpenKey(context, words[1], READ);
    Cursor *cursor = ScanCursorCreate();
    while (ScanKey(key, cursor, count_field, &fields)) {}
    ScanCursorDestroy(cursor);
    CloseKey(key);
    return ReplyWithLongLong(context, fields);
}

static void ignore_call(void *call) { (void)call; }

/* With any argument, the module also has a command filter, which does nothing. */
int RedisModule_OnLoad(Context *context, String **arguments, int count) {
    /* The first word of a context is the function that finds the others. */
    int (*find)(const char *, void *) = *(void **)context;
#define FIND(name) find("RedisModule_" #name, &name)
    if (FIND(SetModuleAttribs) || FIND(CreateCommand) || FIND(CreateDataType) || FIND(OpenKey) ||
        FIND(CloseKey) || FIND(ModuleTypeGetType) || FIND(ModuleTypeSetValue) ||
        FIND(StringPtrLen) || FIND(StringToLongLong) || FIND(StreamAdd) ||
        FIND(CreateStringFromStreamID) || FIND(FreeString) || FIND(Replicate) ||
        FIND(ReplicateVerbatim) || FIND(NotifyKeyspaceEvent) || FIND(ReplyWithLongLong) ||
        FIND(ScanCursorCreate) || FIND(ScanCursorDestroy) || FIND(ScanKey) ||
        FIND(RegisterCommandFilter)) {
        return FAILED;
    }
    SetModuleAttribs(context, "probe", 1, 1);
    if (count > 0 && !RegisterCommandFilter(context, ignore_call, 0)) return FAILED;
    type = CreateDataType(context, "probetype", 0, &(Callbacks){.version = 1, .free = free_nothing});
    return !type || CreateCommand(context, "probeget", get, "readonly fast", 1, 1, 1) ||
           CreateCommand(context, "probeset", set, "write deny-oom fast", 1, 1, 1) ||
           CreateCommand(context, "probewalk", walk, "readonly", 1, 1, 1) ||
           CreateCommand(context, "probeadd", add, "write deny-oom", 1, 1, 1);
}
