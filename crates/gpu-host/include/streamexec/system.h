// What differs between operating systems.
#pragma once

#ifndef _WIN32
#define __SE_EXPORT extern "C" __attribute__((visibility("default")))
#define __SE_LOCAL static __thread
#else
#define __SE_EXPORT extern "C" __attribute__((dllexport))
// MinGW's <math.h> would define some of the functions of vector_math.h again.
#define __CRT__NO_INLINE 1
// src/compile/assembly/windows.rs makes the variables of this section thread-local.
#ifdef __clang__
#define __SE_LOCAL static __thread
#else
#define __SE_LOCAL __attribute__((section(".selocal"))) static
#endif
#endif
