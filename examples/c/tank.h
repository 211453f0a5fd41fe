/* What the sensor tells the controller. */
#pragma once
#include <stdint.h>

#define MAILBOX "app:tank"
#define READINGS 8

enum trend { STEADY, RISING, FALLING };

struct reading {
    uint16_t number;
    int16_t level; /* in centimetres */
    enum trend trend : 2;
    unsigned is_last : 1;
};
