#pragma once
#include <stddef.h>

void *memchr(const void *bytes, int wanted, size_t size);
int memcmp(const void *one, const void *other, size_t size);
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
char *stpcpy(char *to, const char *from);
char *strcat(char *to, const char *from);
char *strchr(const char *text, int wanted);
int strcmp(const char *one, const char *other);
char *strcpy(char *to, const char *from);
size_t strcspn(const char *text, const char *set);
char *strdup(const char *text);
size_t strlen(const char *text);
char *strncat(char *to, const char *from, size_t most);
int strncmp(const char *one, const char *other, size_t most);
char *strncpy(char *to, const char *from, size_t size);
size_t strnlen(const char *text, size_t most);
char *strrchr(const char *text, int wanted);
size_t strspn(const char *text, const char *set);
char *strstr(const char *text, const char *part);
char *strtok(char *text, const char *separators);
