/* The machine's services, as functions. */
#include <hsx.h>
#include <hsx_stdio.h>
#include <string.h>

#include "internal.h"

#define WORD(pointer) ((uintptr_t)(pointer))

/* Of a service that gives a status in R0, and a result in R1. */
static int result_or_failure(uint64_t registers) { return (int)registers ? -(int)registers : (int)(registers >> 32); }

PUBLIC void hsx_sleep_ms(unsigned milliseconds) { __hsx_builtin_svc_r0(SVC_SLEEP, milliseconds); }
PUBLIC unsigned hsx_steps(void) { return __hsx_builtin_svc_0(SVC_STEPS); }
PUBLIC int hsx_can_send(unsigned id, const void *bytes, int length) { return __hsx_builtin_svc_3(SVC_CAN_SEND, id, WORD(bytes), length); }

PUBLIC int hsx_file_open(const char *path) { return __hsx_builtin_svc_1(SVC_FILE_OPEN, WORD(path)); }
PUBLIC int hsx_file_read(int file, void *buffer, int length) { return __hsx_builtin_svc_3(SVC_FILE_READ, file, WORD(buffer), length); }
PUBLIC int hsx_file_write(int file, const void *buffer, int length) { return __hsx_builtin_svc_3(SVC_FILE_WRITE, file, WORD(buffer), length); }
PUBLIC int hsx_file_close(int file) { return __hsx_builtin_svc_1(SVC_FILE_CLOSE, file); }
PUBLIC int hsx_file_delete(const char *path) { return __hsx_builtin_svc_1(SVC_FILE_DELETE, WORD(path)); }
PUBLIC int hsx_file_rename(const char *from, const char *to) { return __hsx_builtin_svc_2(SVC_FILE_RENAME, WORD(from), WORD(to)); }

PUBLIC int hsx_value_register(unsigned group, unsigned id, unsigned flags) {
    return result_or_failure(__hsx_builtin_svc_5(SVC_VALUE_REGISTER, group, id, flags, 0, 0));
}

PUBLIC hsx_half hsx_value_get(unsigned oid) { return __hsx_builtin_svc_1(SVC_VALUE_GET, oid); }
PUBLIC int hsx_value_set(unsigned oid, hsx_half value) { return __hsx_builtin_svc_2(SVC_VALUE_SET, oid, value); }

PUBLIC int hsx_command_call(unsigned oid, int *result) {
    uint64_t registers = __hsx_builtin_svc_1(SVC_COMMAND_CALL, oid);
    if (result && !(int)registers) *result = registers >> 32;
    return registers;
}

PUBLIC int hsx_mailbox_open(const char *target, unsigned flags) { return result_or_failure(__hsx_builtin_svc_2(SVC_MAILBOX_OPEN, WORD(target), flags)); }
PUBLIC int hsx_mailbox_open_stdout(void) { return hsx_mailbox_open(HSX_MBX_STDIO_OUT, 0); }
PUBLIC int hsx_mailbox_open_stdin(void) { return hsx_mailbox_open(HSX_MBX_STDIO_IN, 0); }
PUBLIC int hsx_mailbox_open_app_demo(void) { return hsx_mailbox_open("app:demo", 0); }
PUBLIC int hsx_mailbox_close(int handle) { return -(int)__hsx_builtin_svc_1(SVC_MAILBOX_CLOSE, handle); }

PUBLIC int hsx_mailbox_bind(const char *target, unsigned capacity, unsigned mode) {
    return result_or_failure(__hsx_builtin_svc_3(SVC_MAILBOX_BIND, WORD(target), capacity, mode));
}

PUBLIC int hsx_mailbox_send(int handle, const void *buffer, int length, unsigned flags, unsigned channel) {
    return result_or_failure(__hsx_builtin_svc_5(SVC_MAILBOX_SEND, handle, WORD(buffer), length, flags, channel));
}

PUBLIC int hsx_mailbox_send_basic(int handle, const void *buffer, int length) {
    return result_or_failure(__hsx_builtin_svc_5(SVC_MAILBOX_SEND, handle, WORD(buffer), length, 0, 0));
}

PUBLIC int hsx_mailbox_recv(int handle, void *buffer, int maximum, unsigned timeout, hsx_mailbox_recv_info *info) {
    return -(int)__hsx_builtin_svc_5(SVC_MAILBOX_RECEIVE, handle, WORD(buffer), maximum, timeout, WORD(info));
}

static int receive(int handle, void *buffer, int maximum, unsigned timeout) {
    return result_or_failure(__hsx_builtin_svc_5(SVC_MAILBOX_RECEIVE, handle, WORD(buffer), maximum, timeout, 0));
}

PUBLIC int hsx_mailbox_recv_basic(int handle, void *buffer, int maximum) { return receive(handle, buffer, maximum, HSX_MBX_TIMEOUT_INFINITE); }

static int write_to(const char *target, const void *buffer, int length, unsigned flags, unsigned channel) {
    int handle = hsx_mailbox_open(target, 0);
    if (handle < 0) return -handle;
    int sent = hsx_mailbox_send(handle, buffer, length, flags, channel);
    hsx_mailbox_close(handle);
    return sent < 0 ? -sent : 0;
}

static int put_line(const char *target, const char *text, unsigned flags) {
    int status = write_to(target, text, strlen(text), flags, 0);
    return status ? status : write_to(target, "\n", 1, flags, 0);
}

PUBLIC int hsx_stdio_write(const void *buffer, int length, unsigned flags, unsigned channel) { return write_to(HSX_MBX_STDIO_OUT, buffer, length, flags, channel); }
PUBLIC int hsx_stdio_write_err(const void *buffer, int length, unsigned flags, unsigned channel) { return write_to(HSX_MBX_STDIO_ERR, buffer, length, flags, channel); }
PUBLIC int hsx_stdio_puts(const char *text) { return put_line(HSX_MBX_STDIO_OUT, text, HSX_MBX_FLAG_STDOUT); }
PUBLIC int hsx_stdio_puts_err(const char *text) { return put_line(HSX_MBX_STDIO_ERR, text, HSX_MBX_FLAG_STDERR); }

PUBLIC int hsx_stdio_read_basic(void *buffer, int maximum, unsigned timeout) {
    int handle = hsx_mailbox_open_stdin();
    if (handle < 0) return handle;
    int length = receive(handle, buffer, maximum, timeout);
    hsx_mailbox_close(handle);
    return length;
}

PUBLIC int hsx_stdio_read(void *buffer, int maximum, unsigned timeout, int *length) {
    int read = hsx_stdio_read_basic(buffer, maximum, timeout);
    if (length) *length = read < 0 ? 0 : read;
    return read < 0 ? -read : 0;
}
