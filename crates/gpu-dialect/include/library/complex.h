// cuComplex.h: complex numbers as pairs of floats or doubles.
#pragma once
#include <streamexec/lanes.h>

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// Division and the absolute value scale their operands first, so that no square overflows.
#define __SE_COMPLEX(Complex, Real, f)                                                                      \
    __SE_DEVICE Complex make_##Complex(Real __re, Real __im) { return make_##Real##2(__re, __im); }         \
    __SE_DEVICE Real cuCreal##f(Complex __z) { return __z.x; }                                              \
    __SE_DEVICE Real cuCimag##f(Complex __z) { return __z.y; }                                              \
    __SE_DEVICE Complex cuConj##f(Complex __z) { return make_##Complex(__z.x, -__z.y); }                    \
    __SE_DEVICE Complex cuCadd##f(Complex __a, Complex __b) { return make_##Complex(__a.x + __b.x, __a.y + __b.y); } \
    __SE_DEVICE Complex cuCsub##f(Complex __a, Complex __b) { return make_##Complex(__a.x - __b.x, __a.y - __b.y); } \
    __SE_DEVICE Complex cuCmul##f(Complex __a, Complex __b) {                                               \
        return make_##Complex(__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x);                \
    }                                                                                                       \
    __SE_DEVICE Complex cuCfma##f(Complex __a, Complex __b, Complex __c) {                                  \
        return make_##Complex(__a.x * __b.x + __c.x - __a.y * __b.y, __a.x * __b.y + __c.y + __a.y * __b.x); \
    }                                                                                                       \
    __SE_DEVICE Complex cuCdiv##f(Complex __a, Complex __b) {                                               \
        const Real __shrink = 1 / (fabs##f(__b.x) + fabs##f(__b.y));                                        \
        __a = make_##Complex(__a.x * __shrink, __a.y * __shrink);                                           \
        __b = make_##Complex(__b.x * __shrink, __b.y * __shrink);                                           \
        const Real __inverse = 1 / (__b.x * __b.x + __b.y * __b.y);                                         \
        const Complex __product = cuCmul##f(__a, cuConj##f(__b));                                           \
        return make_##Complex(__product.x * __inverse, __product.y * __inverse);                            \
    }                                                                                                       \
    __SE_DEVICE Real cuCabs##f(Complex __z) { return hypot##f(__z.x, __z.y); }
__SE_COMPLEX(cuFloatComplex, float, f)
__SE_COMPLEX(cuDoubleComplex, double, )
#undef __SE_COMPLEX

__SE_DEVICE cuComplex make_cuComplex(float __re, float __im) { return make_cuFloatComplex(__re, __im); }
__SE_DEVICE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __z) { return make_cuDoubleComplex(__z.x, __z.y); }
__SE_DEVICE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __z) { return make_cuFloatComplex(__z.x, __z.y); }
