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

// What marks a deduction guide for the device. From Clang 22 on, every guide is for both sides.
#if defined(__clang__) && __clang_major__ >= 22
#define __SE_GUIDE
#else
#define __SE_GUIDE __host__ __device__
#endif
