; print_number: writes R0, which must not be negative, and a newline to the console.

.data
digits:  .zero 10
newline: .byte 10

.text
print_number:               ;@local rest reg R0
    LDI32 R1, newline       ;@local first reg R1 char *
    LDI R2, 1               ;@local length reg R2
    LDI R4, 10
    LDI R5, 1
next_digit:
    DIV R3, R0, R4
    MUL R6, R3, R4
    SUB R6, R0, R6
    LDI R0, '0'
    ADD R6, R6, R0
    SUB R1, R1, R5
    STB [R1], R6
    ADD R2, R2, R5
    OR R0, R3, R3
    JNZ next_digit
    SVC 0x101
    RET
