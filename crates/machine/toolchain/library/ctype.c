#include <ctype.h>

#include "internal.h"

#define IS_WITHIN(c, first, last) ((unsigned)(c) - (first) <= (last) - (first))

PUBLIC int isalnum(int c) { return isalpha(c) || isdigit(c); }
PUBLIC int isalpha(int c) { return IS_WITHIN(c | ' ', 'a', 'z'); }
PUBLIC int isblank(int c) { return c == ' ' || c == '\t'; }
PUBLIC int iscntrl(int c) { return IS_WITHIN(c, 0, 0x1F) || c == 0x7F; }
PUBLIC int isdigit(int c) { return IS_WITHIN(c, '0', '9'); }
PUBLIC int isgraph(int c) { return IS_WITHIN(c, '!', '~'); }
PUBLIC int islower(int c) { return IS_WITHIN(c, 'a', 'z'); }
PUBLIC int isprint(int c) { return IS_WITHIN(c, ' ', '~'); }
PUBLIC int ispunct(int c) { return isgraph(c) && !isalnum(c); }
PUBLIC int isspace(int c) { return c == ' ' || IS_WITHIN(c, '\t', '\r'); }
PUBLIC int isupper(int c) { return IS_WITHIN(c, 'A', 'Z'); }
PUBLIC int isxdigit(int c) { return isdigit(c) || IS_WITHIN(c | ' ', 'a', 'f'); }
PUBLIC int tolower(int c) { return isupper(c) ? c | ' ' : c; }
PUBLIC int toupper(int c) { return islower(c) ? c & ~' ' : c; }
