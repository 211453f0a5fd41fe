#include <hsx_builtins.h>
#include <stdio.h>
#include <string.h>

#include "format.h"

/* A longer text is written in pieces. */
#define PIECE_BYTES 96

#define WITH_ARGUMENTS(call)     \
    va_list arguments;           \
    va_start(arguments, format); \
    int length = call;           \
    va_end(arguments);           \
    return length

void __hsx_write(FILE *stream, const char *text, size_t length) {
    if (stream == stdout) __hsx_builtin_svc_2(SVC_CONSOLE_WRITE, (uintptr_t)text, length);
    else __hsx_builtin_svc_3(SVC_FILE_WRITE, (uintptr_t)stream, (uintptr_t)text, length);
}

PUBLIC int vfprintf(FILE *stream, const char *format, va_list arguments) {
    char piece[PIECE_BYTES];
    Sink sink = {.buffer = piece, .room = sizeof piece, .stream = stream};
    __hsx_format(&sink, format, arguments);
    if (sink.used) __hsx_write(stream, piece, sink.used);
    return sink.total;
}

PUBLIC int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
    Sink sink = {.buffer = buffer, .room = size ? size - 1 : 0};
    __hsx_format(&sink, format, arguments);
    if (size) buffer[sink.used] = 0;
    return sink.total;
}

PUBLIC int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }
PUBLIC int vsprintf(char *buffer, const char *format, va_list arguments) { return vsnprintf(buffer, SIZE_MAX, format, arguments); }
PUBLIC int printf(const char *format, ...) { WITH_ARGUMENTS(vfprintf(stdout, format, arguments)); }
PUBLIC int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(vfprintf(stream, format, arguments)); }
PUBLIC int sprintf(char *buffer, const char *format, ...) { WITH_ARGUMENTS(vsnprintf(buffer, SIZE_MAX, format, arguments)); }
PUBLIC int snprintf(char *buffer, size_t size, const char *format, ...) { WITH_ARGUMENTS(vsnprintf(buffer, size, format, arguments)); }

PUBLIC int fputc(int c, FILE *stream) {
    char byte = c;
    __hsx_write(stream, &byte, 1);
    return (unsigned char)c;
}

PUBLIC int fputs(const char *text, FILE *stream) {
    __hsx_write(stream, text, strlen(text));
    return 0;
}

PUBLIC size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
    __hsx_write(stream, items, size * count);
    return size ? count : 0;
}

PUBLIC int putchar(int c) { return fputc(c, stdout); }

/* In one piece if it can be, so that no other task's output comes before the line's end. */
PUBLIC int puts(const char *text) {
    char piece[PIECE_BYTES];
    Sink sink = {.buffer = piece, .room = sizeof piece, .stream = stdout};
    while (*text) __hsx_put(&sink, *text++);
    __hsx_put(&sink, '\n');
    __hsx_write(stdout, piece, sink.used);
    return 0;
}

PUBLIC int fflush(FILE *stream) {
    (void)stream;
    return 0;
}
