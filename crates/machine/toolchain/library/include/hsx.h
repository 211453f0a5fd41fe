/* Sleep, CAN, files, values and commands. */
#pragma once
#include <hsx_half.h>

#define HSX_OID(group, id) ((group) << 8 | (id))

void hsx_sleep_ms(unsigned milliseconds);
/* The instructions that this task has run. */
unsigned hsx_steps(void);
int hsx_can_send(unsigned id, const void *bytes, int length);

/* It creates a file that is not there. A failure is negative. */
int hsx_file_open(const char *path);
int hsx_file_read(int file, void *buffer, int length);
int hsx_file_write(int file, const void *buffer, int length);
int hsx_file_close(int file);
int hsx_file_delete(const char *path);
int hsx_file_rename(const char *from, const char *to);

/* The oid, or the negated status. */
int hsx_value_register(unsigned group, unsigned id, unsigned flags);
hsx_half hsx_value_get(unsigned oid);
/* These two give the status, which is 0 if it is done. */
int hsx_value_set(unsigned oid, hsx_half value);
int hsx_command_call(unsigned oid, int *result);
