/* Rust has no long double, so values cross the boundary as 16 opaque bytes. */

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned char bytes[16];
} opaque;

_Static_assert(sizeof(long double) <= sizeof(opaque), "long double is too wide");

/* On x86 only ten bytes hold the number. The rest are uninitialised, and must not reach Rust. */
#if LDBL_MANT_DIG == 64
#define VALUE_BYTES 10
#else
#define VALUE_BYTES sizeof(long double)
#endif

static long double unwrap(opaque wrapped) {
    long double number;
    memcpy(&number, wrapped.bytes, sizeof number);
    return number;
}

static opaque wrap(long double number) {
    opaque wrapped = {{0}};
    memcpy(wrapped.bytes, &number, VALUE_BYTES);
    return wrapped;
}

/* Returns how many bytes made the number, or 0 for NaN and for what is too large or too small. */
size_t xhash_float_parse(const char *text, opaque *result) {
    char *end;
    errno = 0;
    long double number = strtold(text, &end);
    int lost = errno == ERANGE && (isinf(number) || number == 0);
    *result = wrap(number);
    return lost || isnan(number) ? 0 : (size_t)(end - text);
}

int xhash_float_format(opaque number, char *text, size_t size) {
    return snprintf(text, size, "%.17Lf", unwrap(number));
}

int xhash_float_pass(opaque number, int (*function)(void *, long double), void *context) {
    return function(context, unwrap(number));
}

opaque xhash_float_max(void) { return wrap(LDBL_MAX); }

opaque xhash_float_add(opaque a, opaque b) { return wrap(unwrap(a) + unwrap(b)); }

opaque xhash_float_subtract(opaque a, opaque b) { return wrap(unwrap(a) - unwrap(b)); }

int xhash_float_is_less(opaque a, opaque b) { return unwrap(a) < unwrap(b); }

int xhash_float_is_finite(opaque number) { return isfinite(unwrap(number)) != 0; }
