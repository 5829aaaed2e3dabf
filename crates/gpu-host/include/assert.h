// Takes the place of the C library's, whose `assert` would end the process. Like it, this one
// may be included again.
#pragma GCC system_header

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : __se::fail("assertion `" #__VA_ARGS__ "` failed", __FILE__, __LINE__))
#endif
