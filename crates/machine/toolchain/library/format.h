/* What the conversions of printf share. */
#pragma once
#include <stdarg.h>

#include "internal.h"

/* Text on its way to a buffer. With a stream, the buffer is emptied into that. */
typedef struct {
    char *buffer;
    size_t room, used, total;
    struct __hsx_stream *stream;
} Sink;

typedef struct {
    bool is_left, is_zeroed, is_alternate;
    /* What stands before a number that is not negative, or 0. */
    char plus;
    char letter;
    /* The precision is negative if there is none. */
    int width, precision;
} Conversion;

void __hsx_write(struct __hsx_stream *stream, const char *text, size_t length);
void __hsx_put(Sink *sink, char c);
void __hsx_repeat(Sink *sink, char c, int count);
/* All that comes before a field's `length` characters. It gives the spaces that have to follow them. */
int __hsx_begin_field(Sink *sink, const Conversion *conversion, const char *prefix, int length);
void __hsx_format(Sink *sink, const char *format, va_list arguments);
/* It is linked only if some text of the program asks for it. */
__attribute__((weak)) void __hsx_format_float(Sink *sink, Conversion *conversion, uint64_t bits);
