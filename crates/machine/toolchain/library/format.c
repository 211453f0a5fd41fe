/* The formats of printf, but for floats. */
#include "format.h"

#include <string.h>

void __hsx_put(Sink *sink, char c) {
    if (sink->stream && sink->used == sink->room) {
        __hsx_write(sink->stream, sink->buffer, sink->used);
        sink->used = 0;
    }
    if (sink->used < sink->room) sink->buffer[sink->used++] = c;
    sink->total++;
}

void __hsx_repeat(Sink *sink, char c, int count) {
    while (count-- > 0) __hsx_put(sink, c);
}

int __hsx_begin_field(Sink *sink, const Conversion *conversion, const char *prefix, int length) {
    int padding = conversion->width - length - (int)strlen(prefix);
    if (!conversion->is_left && !conversion->is_zeroed) __hsx_repeat(sink, ' ', padding);
    while (*prefix) __hsx_put(sink, *prefix++);
    if (!conversion->is_left && conversion->is_zeroed) __hsx_repeat(sink, '0', padding);
    return conversion->is_left ? padding : 0;
}

static void put_field(Sink *sink, const Conversion *conversion, const char *prefix, int zeros, const char *text, int length) {
    int spaces = __hsx_begin_field(sink, conversion, prefix, zeros + length);
    __hsx_repeat(sink, '0', zeros);
    while (length--) __hsx_put(sink, *text++);
    __hsx_repeat(sink, ' ', spaces);
}

static void put_integer(Sink *sink, Conversion *conversion, uint64_t number, char sign) {
    char digits[22], prefix[3] = {sign}, letter = conversion->letter;
    unsigned base = letter == 'o' ? 8 : (letter | ' ') == 'x' ? 16 : 10;
    int length = 0, least = conversion->precision < 0 ? 1 : conversion->precision;
    if (conversion->is_alternate && base == 16 && number) prefix[0] = '0', prefix[1] = letter;
    for (; number; number /= base) {
        unsigned digit = number % base;
        digits[sizeof digits - ++length] = digit < 10 ? '0' + digit : letter - 'x' + 'a' + digit - 10;
    }
    if (conversion->is_alternate && base == 8 && least <= length) least = length + 1;
    conversion->is_zeroed &= conversion->precision < 0;
    put_field(sink, conversion, prefix, least > length ? least - length : 0, digits + sizeof digits - length, length);
}

static int read_count(const char **format, va_list *arguments) {
    int count = 0;
    if (**format == '*') return ++*format, va_arg(*arguments, int);
    while (**format >= '0' && **format <= '9') count = 10 * count + *(*format)++ - '0';
    return count;
}

/* Gives the bits of its argument, if that is an integer. */
static int read_conversion(const char **format, va_list *arguments, Conversion *conversion) {
    *conversion = (Conversion){.precision = -1};
    for (;; ++*format) {
        char flag = **format;
        if (flag == '-') conversion->is_left = true;
        else if (flag == '0') conversion->is_zeroed = true;
        else if (flag == '#') conversion->is_alternate = true;
        else if (flag == '+' || flag == ' ') conversion->plus = conversion->plus > flag ? conversion->plus : flag;
        else break;
    }
    conversion->width = read_count(format, arguments);
    if (conversion->width < 0) conversion->is_left = true, conversion->width = -conversion->width;
    if (**format == '.') ++*format, conversion->precision = read_count(format, arguments);
    int bits = 32;
    for (char size; size = **format, size && strchr("hljztL", size); ++*format) {
        if (size == 'h') bits /= 2;
        if (size == 'j' || (size == 'l' && (*format)[1] == 'l')) bits = 64;
    }
    conversion->letter = **format;
    *format += **format != 0;
    return bits;
}

void __hsx_format(Sink *sink, const char *format, va_list arguments) {
    while (*format) {
        if (*format++ != '%') {
            __hsx_put(sink, format[-1]);
            continue;
        }
        Conversion conversion;
        int bits = read_conversion(&format, &arguments, &conversion);
        char letter = conversion.letter;
        if (letter == '%') {
            __hsx_put(sink, letter);
        } else if (letter == 'c') {
            letter = va_arg(arguments, int);
            put_field(sink, &conversion, "", 0, &letter, 1);
        } else if (letter == 's') {
            const char *text = va_arg(arguments, const char *);
            text = text ? text : "(null)";
            put_field(sink, &conversion, "", 0, text, strnlen(text, conversion.precision));
        } else if (letter && strchr("diuoxXp", letter)) {
            uint64_t number = (bits == 64 ? va_arg(arguments, uint64_t) : va_arg(arguments, uint32_t)) << (64 - bits);
            bool is_signed = letter == 'd' || letter == 'i', is_negative = is_signed && number >> 63;
            if (letter == 'p') conversion.letter = 'x', conversion.is_alternate = true;
            put_integer(sink, &conversion, (is_negative ? -number : number) >> (64 - bits), is_negative ? '-' : is_signed ? conversion.plus : 0);
        } else if (letter && strchr("efgEFG", letter) && __hsx_format_float) {
            __hsx_format_float(sink, &conversion, va_arg(arguments, uint64_t));
        } else {
            __hsx_assert_failed("printf: no such conversion\n");
        }
    }
}
