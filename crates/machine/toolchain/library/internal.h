#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A program may have one of its own. */
#define PUBLIC __attribute__((weak))
/* The translator calls it for an operator of WebAssembly's, so lld has to keep it. */
#define HELPER __attribute__((used))

#define SVC_STEPS 0x000
#define SVC_EXIT 0x100
#define SVC_CONSOLE_WRITE 0x101
#define SVC_CAN_SEND 0x200
#define SVC_FILE_OPEN 0x400
#define SVC_FILE_READ 0x401
#define SVC_FILE_WRITE 0x402
#define SVC_FILE_CLOSE 0x403
#define SVC_FILE_DELETE 0x40B
#define SVC_FILE_RENAME 0x40C
#define SVC_MAILBOX_OPEN 0x500
#define SVC_MAILBOX_BIND 0x501
#define SVC_MAILBOX_SEND 0x502
#define SVC_MAILBOX_RECEIVE 0x503
#define SVC_MAILBOX_CLOSE 0x506
#define SVC_SLEEP 0x600
#define SVC_VALUE_REGISTER 0x700
#define SVC_VALUE_GET 0x702
#define SVC_VALUE_SET 0x703
#define SVC_COMMAND_CALL 0x802

_Noreturn void __hsx_assert_failed(const char *message);
