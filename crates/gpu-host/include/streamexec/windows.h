// What kernels have elsewhere, and the C library of Windows lacks.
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

// Wine's are wrong near the ends of their ranges, or in the sign of a zero.
__SE_LIBRARY double exp2(double x) noexcept { return __builtin_exp2l(x); }
__SE_LIBRARY double log2(double x) noexcept { return __builtin_log2l(x); }
__SE_LIBRARY float cbrtf(float x) noexcept { return cbrt((double)x); }
namespace __se {
double library_tgamma(double) noexcept __asm__("tgamma");
}
__SE_LIBRARY double tgamma(double x) noexcept {
    const double y = __se::library_tgamma(x);
    return y != 0 ? y : fmod(floor(x), 2.0) != 0 ? -0.0 : 0.0;
}
__SE_LIBRARY float tgammaf(float x) noexcept { return tgamma((double)x); }
#undef __SE_LIBRARY

namespace __se {
int flush(void* stream) __asm__("fflush");

// MinGW's `printf` registers a function to run at exit, when this library may be gone.
int at_exit(void (*)()) __asm__("atexit");
int at_exit(void (*)()) { return 0; }
}

// The program may have another C library than this one, and then cannot flush what a kernel printed.
__SE_EXPORT void streamexec_flush() { __se::flush(nullptr); }
