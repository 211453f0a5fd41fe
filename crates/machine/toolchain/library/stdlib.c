#include <ctype.h>
#include <hsx_builtins.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

/* As a shell reports SIGABRT. */
#define ABORTED 134

typedef int (*Comparison)(const void *, const void *);

PUBLIC void exit(int status) {
    for (;;) __hsx_builtin_svc_r0(SVC_EXIT, status);
}

PUBLIC void abort(void) {
    __hsx_builtin_brk(0);
    exit(ABORTED);
}

void __hsx_assert_failed(const char *message) {
    fputs(message, stderr);
    abort();
}

PUBLIC int abs(int number) { return number < 0 ? -number : number; }
PUBLIC long labs(long number) { return abs(number); }
PUBLIC long long llabs(long long number) { return number < 0 ? -number : number; }

static int digit_value(int c) { return isdigit(c) ? c - '0' : isalpha(c) ? (c | ' ') - 'a' + 10 : INT_MAX; }

/* With its sign. Its magnitude stops growing once no long can hold it. */
static int64_t read_integer(const char *text, char **end, int base) {
    const char *at = text;
    while (isspace(*at)) at++;
    bool is_negative = *at == '-';
    at += is_negative || *at == '+';
    if ((base == 0 || base == 16) && at[0] == '0' && (at[1] | ' ') == 'x' && isxdigit(at[2])) at += 2, base = 16;
    if (base == 0) base = *at == '0' ? 8 : 10;
    int64_t number = 0;
    for (; digit_value(*at) < base; text = ++at) {
        if (number <= UINT32_MAX) number = number * base + digit_value(*at);
    }
    if (end) *end = (char *)text;
    return is_negative ? -number : number;
}

PUBLIC long strtol(const char *text, char **end, int base) {
    int64_t number = read_integer(text, end, base);
    return number > LONG_MAX ? LONG_MAX : number < LONG_MIN ? LONG_MIN : number;
}

PUBLIC unsigned long strtoul(const char *text, char **end, int base) {
    int64_t number = read_integer(text, end, base);
    return llabs(number) > ULONG_MAX ? ULONG_MAX : (unsigned long)number;
}

PUBLIC long atol(const char *text) { return strtol(text, NULL, 10); }
PUBLIC int atoi(const char *text) { return atol(text); }

static unsigned random_state = 1;

PUBLIC void srand(unsigned seed) { random_state = seed; }

PUBLIC int rand(void) {
    random_state = random_state * 1103515245 + 12345;
    return random_state >> 16 & RAND_MAX;
}

static void swap(char *one, char *other, size_t size) {
    for (; size--; one++, other++) {
        char byte = *one;
        *one = *other, *other = byte;
    }
}

static void sift(char *items, size_t parent, size_t count, size_t size, Comparison compare) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && compare(items + child * size, items + (child + 1) * size) < 0;
        if (compare(items + parent * size, items + child * size) >= 0) return;
        swap(items + parent * size, items + child * size, size);
    }
}

/* A heap sort, which takes no stack. */
PUBLIC void qsort(void *items, size_t count, size_t size, Comparison compare) {
    for (size_t parent = count / 2; parent--;) sift(items, parent, count, size, compare);
    while (count-- > 1) {
        swap(items, (char *)items + count * size, size);
        sift(items, 0, count, size, compare);
    }
}

PUBLIC void *bsearch(const void *key, const void *items, size_t count, size_t size, Comparison compare) {
    for (; count; count /= 2) {
        char *middle = (char *)items + count / 2 * size;
        int order = compare(key, middle);
        if (!order) return middle;
        if (order > 0) items = middle + size, count--;
    }
    return NULL;
}
