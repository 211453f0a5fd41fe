/* Measures a tank's level, and sends each reading to the controller. */
#include <hsx.h>
#include <hsx_mailbox.h>

#include "tank.h"

static const int16_t levels[READINGS] = {52, 55, 61, 58, 47, 49, 56, 60};

int main(void) {
    int mailbox = hsx_mailbox_open(MAILBOX, 0);
    for (int number = 0; number < READINGS; number++) {
        struct reading reading = {number, levels[number], STEADY, number == READINGS - 1};
        if (number > 0) reading.trend = levels[number] > levels[number - 1] ? RISING : FALLING;
        hsx_mailbox_send_basic(mailbox, &reading, sizeof reading);
        hsx_sleep_ms(10);
    }
    return 0;
}
