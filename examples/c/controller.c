/* Opens the drain when the tank is too full. It has a bug, which docs/c.md finds. */
#include <hsx_mailbox.h>
#include <stdio.h>

#include "tank.h"

#define WINDOW 4

struct tank {
    int16_t recent[WINDOW];
    int16_t limit;
    uint8_t next;
} tank = {.limit = 80};

static void remember(const struct reading *reading) {
    tank.recent[tank.next] = reading->level;
    tank.next = tank.next < WINDOW ? tank.next + 1 : 0;
}

static int average(void) {
    int sum = 0;
    for (int index = 0; index < WINDOW; index++) sum += tank.recent[index];
    return sum / WINDOW;
}

static void open_drain(const struct reading *reading) {
    printf("reading %d: draining at %d cm\n", reading->number, reading->level);
}

int main(void) {
    int mailbox = hsx_mailbox_open(MAILBOX, 0);
    struct reading reading;
    do {
        hsx_mailbox_recv_basic(mailbox, &reading, sizeof reading);
        remember(&reading);
        if (average() > tank.limit) open_drain(&reading);
    } while (!reading.is_last);
    return 0;
}
