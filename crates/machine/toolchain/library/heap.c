/* First fit, in the memory below the data. Free neighbours are joined when they are next passed. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* What is reached through a null pointer mostly lies below it. */
#define HEAP_START 0x0400
#define DATA_START 0x4000
/* An executive gives two of its tasks a stack between this and the data. */
#define LOWEST_STACK 0x1FF0
#define ALIGNMENT 16

/* It stands before each block. Memory starts as zeros, and a size of 0 is the untouched rest. */
typedef struct {
    uint16_t size;
    bool is_used;
} Header;

#define FIRST ((Header *)HEAP_START - 1)
#define AFTER(header) ((Header *)((uintptr_t)(header) + (header)->size))

PUBLIC void *malloc(size_t size) {
    volatile char on_stack = 0;
    uintptr_t end = (uintptr_t)&on_stack < DATA_START ? LOWEST_STACK : DATA_START;
    if (size > DATA_START) return NULL;
    size = (size + sizeof(Header) + ALIGNMENT - 1) & -ALIGNMENT;
    Header *header = FIRST;
    for (; header->size; header = AFTER(header)) {
        if (header->is_used) continue;
        while (AFTER(header)->size && !AFTER(header)->is_used) header->size += AFTER(header)->size;
        if (!AFTER(header)->size) break;
        if (header->size < size) continue;
        if (header->size > size) *(Header *)((uintptr_t)header + size) = (Header){header->size - size, false};
        *header = (Header){size, true};
        return header + 1;
    }
    if ((uintptr_t)(header + 1) + size > end) return NULL;
    *header = (Header){size, true};
    AFTER(header)->size = 0;
    return header + 1;
}

PUBLIC void free(void *block) {
    if (block) ((Header *)block - 1)->is_used = false;
}

PUBLIC void *calloc(size_t count, size_t size) {
    void *block = size && count > DATA_START / size ? NULL : malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

PUBLIC void *realloc(void *block, size_t size) {
    size_t room = block ? ((Header *)block - 1)->size - sizeof(Header) : 0;
    if (block && size <= room) return block;
    void *larger = malloc(size);
    if (larger) {
        memcpy(larger, block, room);
        free(block);
    }
    return larger;
}
