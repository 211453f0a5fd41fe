/* %e, %f and %g, from a double's exact decimal digits. */
#include "floats.h"
#include "format.h"

#define LIMB 10000
/* No double has more than 767 digits. */
#define MAX_LIMBS 194

/* A whole number, of which the lowest `point` digits are behind the point. */
typedef struct {
    uint16_t limbs[MAX_LIMBS];
    int count, point;
} Decimal;

static void multiply_add(Decimal *number, int factor, int carry) {
    for (int index = 0; index < number->count || carry; index++) {
        if (index == number->count) number->limbs[number->count++] = 0;
        carry += number->limbs[index] * factor;
        number->limbs[index] = carry % LIMB;
        carry /= LIMB;
    }
}

static void expand(Decimal *number, uint64_t bits) {
    uint64_t significand = significand_of(bits);
    int exponent = significand ? exponent_of(bits) : 0;
    number->count = 0, number->point = exponent < 0 ? -exponent : 0;
    for (int byte = 0; byte < 8; byte++, significand <<= 8) multiply_add(number, 256, significand >> 56);
    for (; exponent > 0; exponent--) multiply_add(number, 2, 0);
    for (; exponent <= -6; exponent += 6) multiply_add(number, 15625, 0);
    for (; exponent < 0; exponent++) multiply_add(number, 5, 0);
}

/* That of ten to the `power`. */
static int digit(const Decimal *number, int power) {
    int place = power + number->point;
    if (place < 0 || place / 4 >= number->count) return 0;
    int limb = number->limbs[place / 4];
    for (place %= 4; place; place--) limb /= 10;
    return limb % 10;
}

/* The power of its first digit. */
static int magnitude(const Decimal *number) {
    int power = 4 * number->count - number->point;
    while (number->count && !digit(number, power)) power--;
    return power;
}

/* Afterwards only the digits from `power` up mean anything. */
static void round_at(Decimal *number, int power) {
    bool is_up = digit(number, power - 1) > 5;
    if (digit(number, power - 1) == 5) {
        is_up = digit(number, power) & 1;
        for (int lower = -number->point; lower < power - 1; lower++) is_up |= digit(number, lower) != 0;
    }
    int place = power + number->point, carry = is_up;
    for (int rest = place % 4; rest > 0; rest--) carry *= 10;
    for (int index = place / 4; carry; index++) {
        if (index == number->count) number->limbs[number->count++] = 0;
        carry += number->limbs[index];
        number->limbs[index] = carry % LIMB;
        carry /= LIMB;
    }
}

static void put_word(Sink *sink, Conversion *conversion, const char *sign, const char *word) {
    conversion->is_zeroed = false;
    int spaces = __hsx_begin_field(sink, conversion, sign, 3);
    while (*word) __hsx_put(sink, *word++ | (conversion->letter & ' '));
    __hsx_repeat(sink, ' ', spaces);
}

void __hsx_format_float(Sink *sink, Conversion *conversion, uint64_t bits) {
    char sign[2] = {bits & SIGN ? '-' : conversion->plus}, style = conversion->letter | ' ';
    if (MAGNITUDE(bits) >= INFINITE) return put_word(sink, conversion, sign, IS_NAN(bits) ? "NAN" : "INF");
    Decimal number;
    expand(&number, bits);
    int decimals = conversion->precision < 0 ? 6 : conversion->precision;
    if (style == 'g' && decimals) decimals--;
    round_at(&number, (style == 'f' ? 0 : magnitude(&number)) - decimals);

    int first = magnitude(&number);
    bool has_exponent = style == 'e' || (style == 'g' && (first < -4 || first > decimals));
    int unit = has_exponent ? first : 0, last = (style == 'f' ? 0 : first) - decimals;
    while (style == 'g' && !conversion->is_alternate && last < unit && !digit(&number, last)) last++;
    if (first < unit) first = unit;
    int exponent = unit < 0 ? -unit : unit;
    bool has_point = last < unit || conversion->is_alternate;

    int spaces = __hsx_begin_field(sink, conversion, sign, first - last + 1 + has_point + (has_exponent ? 4 + (exponent > 99) : 0));
    for (int power = first; power >= last; power--) {
        __hsx_put(sink, '0' + digit(&number, power));
        if (power == unit && has_point) __hsx_put(sink, '.');
    }
    if (has_exponent) {
        __hsx_put(sink, 'E' | (conversion->letter & ' '));
        __hsx_put(sink, unit < 0 ? '-' : '+');
        for (int scale = exponent > 99 ? 100 : 10; scale; scale /= 10) __hsx_put(sink, '0' + exponent / scale % 10);
    }
    __hsx_repeat(sink, ' ', spaces);
}
