// What kernels have elsewhere, and the C libraries of Windows lack.
#pragma once

#define __SE_LIBRARY extern "C" inline __attribute__((gnu_inline, always_inline))
__SE_LIBRARY double exp10(double x) noexcept { return __builtin_powl(10, x); }
__SE_LIBRARY void sincos(double x, double* s, double* c) noexcept { *s = sin(x), *c = cos(x); }
#ifndef __FMA__
__SE_LIBRARY void sincosf(float x, float* s, float* c) noexcept { *s = sinf(x), *c = cosf(x); }
__SE_LIBRARY float exp10f(float x) noexcept { return pow(10.0, (double)x); }
#endif
__SE_LIBRARY float j0f(float x) noexcept { return j0((double)x); }
__SE_LIBRARY float j1f(float x) noexcept { return j1((double)x); }
__SE_LIBRARY float y0f(float x) noexcept { return y0((double)x); }
__SE_LIBRARY float y1f(float x) noexcept { return y1((double)x); }
__SE_LIBRARY float jnf(int n, float x) noexcept { return jn(n, (double)x); }
__SE_LIBRARY float ynf(int n, float x) noexcept { return yn(n, (double)x); }
#undef __SE_LIBRARY

namespace __se {
int flush(void* stream) __asm__("fflush");

// MinGW's `printf` registers a function to run at exit, when this library may be gone.
int at_exit(void (*)()) __asm__("atexit");
int at_exit(void (*)()) { return 0; }
}

// The program may have another C library than this one, and then cannot flush what a kernel printed.
__SE_EXPORT void streamexec_flush() { __se::flush(nullptr); }
