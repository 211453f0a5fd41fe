/* Structs, unions, bit-fields, switches, recursion, function pointers and varargs. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

struct flags { unsigned ready : 1; int level : 5; uint64_t wide : 40; };
struct point { int16_t x, y; char name[7]; };
union word { uint32_t whole; uint8_t bytes[4]; };

static struct point corners[] = {{1, -2, "first"}, {300, 400, "second"}};
static struct point *chosen = &corners[1];
static int zeroed[100];

static int add(int a, int b) { return a + b; }
static int subtract(int a, int b) { return a - b; }
static int (*const operations[])(int, int) = {add, subtract};

static int ackermann(int m, int n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }

static struct point moved(struct point point, int by) {
    point.x += by;
    point.name[0] = 'S';
    return point;
}

static int64_t weighed(int8_t a, int64_t b, uint16_t c, int d, int64_t e, int f) { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f; }

static int64_t sum(int count, ...) {
    va_list numbers;
    va_start(numbers, count);
    int64_t total = 0;
    while (count--) total += count % 2 ? va_arg(numbers, int) : va_arg(numbers, int64_t);
    va_end(numbers);
    return total;
}

static int classify(int code) {
    static int calls;
    switch (code) {
    case 0: calls += 10; /* fall through */
    case 1: return ++calls;
    case 2: return add(calls, 7);
    case 3: calls--; break;
    case 5: return -calls;
    case 6: calls *= 2; break;
    case 7: return zeroed[calls];
    case 1000: return 42;
    default: return -1;
    }
    return 0;
}

int main(void) {
    volatile int one = 1;
    struct flags flags = {one, -7 * one, 0xFFFFFFFFFF};
    flags.level -= 3, flags.wide += 5;
    union word word = {0x11223344u * one};
    struct point point = moved(*chosen, one);
    printf("%u %d %llu %x\n", flags.ready, flags.level, (unsigned long long)flags.wide, word.bytes[one]);
    printf("%d %d %s %s\n", point.x, point.y, point.name, chosen->name);
    printf("%d %d %d\n", operations[one](3, 10), operations[!one](3, 10), ackermann(2, 2 + one));
    printf("%lld %lld\n", (long long)weighed(-one, 1ll << 40, 65535, -4, -5, 6), (long long)sum(4, 1, (int64_t)1 << 35, -3, (int64_t)4));
    for (int code = -one; code < 10; code++) printf("%d ", classify(code));
    printf("%d\n", classify(1000 * one));
    return 7;
}
