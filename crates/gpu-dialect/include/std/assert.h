#pragma once

// NVRTC has its own, which honours NDEBUG.
#if defined(assert)
#elif defined(NDEBUG)
#define assert(...) ((void)0)
#else
#define assert(...)                                                                       \
    ((__VA_ARGS__) ? (void)0                                                              \
                   : (printf("%s:%d: assertion `%s` failed\n", __FILE__, __LINE__, #__VA_ARGS__), \
                      __builtin_trap()))
#endif
