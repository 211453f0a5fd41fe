/* A task's own three mailboxes. Each gives a mailbox's status, which is 0 if it is done. */
#pragma once
#include <hsx_mailbox.h>

int hsx_stdio_write(const void *buffer, int length, unsigned flags, unsigned channel);
int hsx_stdio_write_err(const void *buffer, int length, unsigned flags, unsigned channel);
/* The line's end is a message of its own. */
int hsx_stdio_puts(const char *text);
int hsx_stdio_puts_err(const char *text);
int hsx_stdio_read(void *buffer, int maximum, unsigned timeout, int *length);

/* This one gives the length, or the negated status. */
int hsx_stdio_read_basic(void *buffer, int maximum, unsigned timeout);
