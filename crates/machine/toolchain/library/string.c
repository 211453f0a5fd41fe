#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef unsigned char Byte;

PUBLIC void *memchr(const void *bytes, int wanted, size_t size) {
    for (const Byte *at = bytes; size--; at++) {
        if (*at == (Byte)wanted) return (void *)at;
    }
    return NULL;
}

PUBLIC int memcmp(const void *one, const void *other, size_t size) {
    for (const Byte *a = one, *b = other; size--; a++, b++) {
        if (*a != *b) return *a - *b;
    }
    return 0;
}

static void copy_upwards(Byte *to, const Byte *from, size_t size) {
    while (size--) *to++ = *from++;
}

PUBLIC void *memcpy(void *to, const void *from, size_t size) {
    copy_upwards(to, from, size);
    return to;
}

PUBLIC void *memmove(void *to, const void *from, size_t size) {
    if (to < from) copy_upwards(to, from, size);
    else while (size--) ((Byte *)to)[size] = ((const Byte *)from)[size];
    return to;
}

PUBLIC void *memset(void *to, int byte, size_t size) {
    while (size--) ((Byte *)to)[size] = byte;
    return to;
}

PUBLIC size_t strnlen(const char *text, size_t most) {
    size_t length = 0;
    while (length != most && text[length]) length++;
    return length;
}

PUBLIC size_t strlen(const char *text) {
    const char *end = text;
    while (*end) end++;
    return end - text;
}

PUBLIC char *stpcpy(char *to, const char *from) {
    while ((*to = *from++)) to++;
    return to;
}

PUBLIC char *strcpy(char *to, const char *from) {
    stpcpy(to, from);
    return to;
}

PUBLIC char *strncpy(char *to, const char *from, size_t size) {
    size_t length = strnlen(from, size);
    memset(to + length, 0, size - length);
    return memcpy(to, from, length);
}

PUBLIC char *strncat(char *to, const char *from, size_t most) {
    size_t length = strnlen(from, most);
    ((char *)memcpy(to + strlen(to), from, length))[length] = 0;
    return to;
}

PUBLIC char *strcat(char *to, const char *from) { return strncat(to, from, SIZE_MAX); }

PUBLIC int strncmp(const char *one, const char *other, size_t most) {
    for (; most && *one && *one == *other; most--) one++, other++;
    return most ? (Byte)*one - (Byte)*other : 0;
}

PUBLIC int strcmp(const char *one, const char *other) { return strncmp(one, other, SIZE_MAX); }

PUBLIC char *strchr(const char *text, int wanted) {
    for (; *text != (char)wanted; text++) {
        if (!*text) return NULL;
    }
    return (char *)text;
}

PUBLIC char *strrchr(const char *text, int wanted) {
    const char *last = NULL;
    do {
        if (*text == (char)wanted) last = text;
    } while (*text++);
    return (char *)last;
}

PUBLIC size_t strspn(const char *text, const char *set) {
    size_t length = 0;
    while (text[length] && strchr(set, text[length])) length++;
    return length;
}

PUBLIC size_t strcspn(const char *text, const char *set) {
    size_t length = 0;
    while (!strchr(set, text[length])) length++;
    return length;
}

PUBLIC char *strstr(const char *text, const char *part) {
    for (size_t length = strlen(part); strncmp(text, part, length); text++) {
        if (!*text) return NULL;
    }
    return (char *)text;
}

PUBLIC char *strtok(char *text, const char *separators) {
    static char *rest;
    if (!text && !(text = rest)) return NULL;
    text += strspn(text, separators);
    rest = text + strcspn(text, separators);
    if (!*text) return NULL;
    if (*rest) *rest++ = 0;
    return text;
}

PUBLIC char *strdup(const char *text) {
    char *copy = malloc(strlen(text) + 1);
    return copy ? strcpy(copy, text) : NULL;
}
