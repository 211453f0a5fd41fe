/* A failure is the negated status. */
#pragma once

#define HSX_MBX_MODE_RDONLY 0x01
#define HSX_MBX_MODE_WRONLY 0x02
#define HSX_MBX_MODE_RDWR 0x03
#define HSX_MBX_MODE_TAP 0x04
#define HSX_MBX_MODE_FANOUT 0x08
#define HSX_MBX_MODE_FANOUT_DROP 0x10
#define HSX_MBX_MODE_FANOUT_BLOCK 0x20

#define HSX_MBX_FLAG_STDOUT 0x01
#define HSX_MBX_FLAG_STDERR 0x02
#define HSX_MBX_FLAG_OOB 0x04
#define HSX_MBX_FLAG_OVERRUN 0x08

#define HSX_MBX_STATUS_OK 0
#define HSX_MBX_STATUS_WOULDBLOCK 1
#define HSX_MBX_STATUS_INVALID_HANDLE 2
#define HSX_MBX_STATUS_NO_DATA 3
#define HSX_MBX_STATUS_MSG_TOO_LARGE 4
#define HSX_MBX_STATUS_NO_DESCRIPTOR 5
#define HSX_MBX_STATUS_TIMEOUT 7
#define HSX_MBX_STATUS_INTERNAL_ERROR 0xFF

#define HSX_MBX_DEFAULT_RING_CAPACITY 64
#define HSX_MBX_MAX_NAME_BYTES 32
#define HSX_MBX_PREFIX_PID "pid:"
#define HSX_MBX_PREFIX_SVC "svc:"
#define HSX_MBX_PREFIX_APP "app:"
#define HSX_MBX_PREFIX_SHARED "shared:"
#define HSX_MBX_STDIO_IN "svc:stdio.in"
#define HSX_MBX_STDIO_OUT "svc:stdio.out"
#define HSX_MBX_STDIO_ERR "svc:stdio.err"

#define HSX_MBX_TIMEOUT_POLL 0
#define HSX_MBX_TIMEOUT_INFINITE 0xFFFF

typedef struct hsx_mailbox_recv_info {
    int status;
    int length;
    unsigned flags;
    unsigned channel;
    unsigned src_pid;
} hsx_mailbox_recv_info;

/* These give a handle. */
int hsx_mailbox_open(const char *target, unsigned flags);
int hsx_mailbox_open_stdout(void);
int hsx_mailbox_open_stdin(void);
int hsx_mailbox_open_app_demo(void);

/* The mailbox's id. */
int hsx_mailbox_bind(const char *target, unsigned capacity, unsigned mode);
int hsx_mailbox_close(int handle);

/* These give the length. */
int hsx_mailbox_send(int handle, const void *buffer, int length, unsigned flags, unsigned channel);
int hsx_mailbox_send_basic(int handle, const void *buffer, int length);
/* It waits for as long as it takes. */
int hsx_mailbox_recv_basic(int handle, void *buffer, int maximum);

/* It gives 0. The length is in `info`, which may be null. */
int hsx_mailbox_recv(int handle, void *buffer, int maximum, unsigned timeout, hsx_mailbox_recv_info *info);
