// Narrows any number to a float from which a second rounding gives the right result.
#pragma once

namespace __streamexec {

// Rounding to odd keeps, in the last bit, the fact that something was cut off.
__device__ __forceinline__ float odd(float truncated, bool inexact) {
    return __uint_as_float(__float_as_uint(truncated) | inexact);
}

#define __SE_WIDE(type, truncate)                        \
    __device__ __forceinline__ float narrow(type x) {    \
        float truncated = truncate(x);                   \
        return odd(truncated, (type)truncated != x);     \
    }
__SE_WIDE(double, __double2float_rz)
__SE_WIDE(int, __int2float_rz)
__SE_WIDE(unsigned, __uint2float_rz)
__SE_WIDE(long, __ll2float_rz)
__SE_WIDE(unsigned long, __ull2float_rz)
__SE_WIDE(long long, __ll2float_rz)
__SE_WIDE(unsigned long long, __ull2float_rz)
#undef __SE_WIDE

__device__ __forceinline__ float narrow(float x) { return x; }
__device__ __forceinline__ float narrow(short x) { return x; }
__device__ __forceinline__ float narrow(unsigned short x) { return x; }

}

#define __SE_EACH_NUMBER(each)                                                            \
    each(float) each(double) each(short) each(unsigned short) each(int) each(unsigned)    \
    each(long) each(unsigned long) each(long long) each(unsigned long long)
