/* Every operator, on seeded numbers and on the special ones. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const double special[] = {0.0, -0.0, 1, -1, 0.5, 1e308, 5e-324, 1e-40, 3e38, INFINITY, -INFINITY, NAN};
static uint64_t state = 2463534242u, digests[20];
static int position;

static uint64_t next(void) {
    state ^= state << 13, state ^= state >> 7;
    return state ^= state << 17;
}

static double any(void) {
    uint64_t bits = next(), kind = next() % 4;
    if (kind == 0) return special[bits % 12];
    if (kind > 1) bits = (bits & 0x81FFFFFFFFFFFFFF) + 0x3F00000000000000;
    double number;
    memcpy(&number, &bits, sizeof bits);
    return number;
}

static void note(double result) {
    uint64_t bits = 1;
    if (result == result) memcpy(&bits, &result, sizeof bits);
    digests[position] = (digests[position] ^ bits ^ bits >> 32) * 1099511628211u;
    position++;
}

int main(void) {
    for (int pass = 0; pass < 600; pass++, position = 0) {
        double a = any(), b = any();
        float c = a, d = b;
        uint64_t whole = next() >> pass % 64;
        note(a + b), note(a - b), note(a * b), note(a / b), note(sqrt(a)), note(floor(a)), note(ceil(a) + round(b));
        note(c + d), note(c * d), note(c / d), note(sqrtf(c));
        note((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (c > d) + 16 * (c != d));
        note(whole), note((float)whole), note((int64_t)whole), note((float)(int32_t)whole), note((uint32_t)whole);
        note(fabs(a) < 1e18 ? (int64_t)a : 0), note(fabsf(c) < 2e9f ? (int32_t)c : 0), note(a >= 0 && a < 4e9 ? (uint32_t)a : 0);
    }
    for (int index = 0; index < 20; index++) printf("%d %016llx\n", index, (unsigned long long)digests[index]);
}
