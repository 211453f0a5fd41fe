/* It has no guard, as NDEBUG may differ at each inclusion. */
#undef assert

#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
_Noreturn void __hsx_assert_failed(const char *message);
#define __HSX_TEXT(line) #line
#define __HSX_LINE(line) __HSX_TEXT(line)
#define assert(condition) \
    ((condition) ? (void)0 : __hsx_assert_failed(__FILE__ ":" __HSX_LINE(__LINE__) ": assertion failed: " #condition "\n"))
#endif

#define static_assert _Static_assert
