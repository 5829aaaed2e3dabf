#pragma once

// The compiler declares size_t and ptrdiff_t.
namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
}

#ifndef NULL
#define NULL nullptr
#endif

#if defined(offsetof)
#elif defined(__clang__)
#define offsetof(type, member) __builtin_offsetof(type, member)
#else
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
