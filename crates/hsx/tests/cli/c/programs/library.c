#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

/* Each block is filled with its own number, so one that overlaps another shows. */
static void churn(void) {
    char *blocks[20] = {0};
    unsigned sizes[20] = {0}, seed = 1;
    for (int round = 0; round < 2000; round++) {
        seed = seed * 1664525 + 1013904223;
        unsigned index = (seed >> 8) % 20, size = 1 + (seed >> 16) % 200;
        for (unsigned at = 0; at < sizes[index]; at++) assert(blocks[index][at] == (char)index);
        if (seed >> 31) free(blocks[index]), blocks[index] = calloc(size, 1);
        else blocks[index] = realloc(blocks[index], size);
        assert(blocks[index]);
        memset(blocks[index], index, sizes[index] = size);
    }
}

int main(void) {
    churn();
    int numbers[] = {5, -3, 99, 0, 12, 7, 7, -40, 1};
    qsort(numbers, 9, sizeof *numbers, by_value);
    for (int index = 0; index < 9; index++) printf("%d=%d ", numbers[index], *(int *)bsearch(&numbers[index], numbers, 9, sizeof(int), by_value));
    char text[40] = ",one, two,,three", *end;
    for (char *word = strtok(text, ", "); word; word = strtok(NULL, ", ")) puts(word);
    strncat(strcpy(text, "abcdef"), "ghijk", 3);
    memmove(text + 2, text, 5);
    printf("%s %s %s %d %d\n", text, strstr(text, "bc"), strrchr(text, 'a'), strcmp(text, "abb") < 0, (int)strcspn(text, "ed"));
    printf("%ld", strtol("  -0x1Fg", &end, 0));
    printf(" %s %d %lu\n", end, atoi("+12z"), strtoul("0777", NULL, 0));
    for (int c = 0; c < 128; c++) putchar(ispunct(c) ? '!' : isxdigit(c) ? toupper(c) : isspace(c) ? '_' : '.');
    exit(3);
}
