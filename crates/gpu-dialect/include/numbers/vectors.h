// CUDA's vector types for AMD and the CPU: plain structs, with CUDA's sizes and alignments.
#pragma once
#include <streamexec/target.h>

#define __SE_FOUR(name, _Tp, bytes, qualifier)                                              \
    struct alignas(bytes) name { _Tp x, y, z, w; };                                         \
    qualifier constexpr name make_##name(_Tp __x, _Tp __y, _Tp __z, _Tp __w) { return {__x, __y, __z, __w}; }
#define __SE_VECTORS(name, _Tp)                                                             \
    struct name##1 { _Tp x; };                                                              \
    struct alignas(2 * sizeof(_Tp)) name##2 { _Tp x, y; };                                  \
    struct name##3 { _Tp x, y, z; };                                                        \
    __SE_OVERRIDE constexpr name##1 make_##name##1(_Tp __x) { return {__x}; }               \
    __SE_OVERRIDE constexpr name##2 make_##name##2(_Tp __x, _Tp __y) { return {__x, __y}; } \
    __SE_OVERRIDE constexpr name##3 make_##name##3(_Tp __x, _Tp __y, _Tp __z) { return {__x, __y, __z}; } \
    __SE_FOUR(name##4, _Tp, sizeof(_Tp) < 4 ? 4 * sizeof(_Tp) : 16, __SE_OVERRIDE)
// CUDA 13 names the alignment of the vectors of 32 bytes.
#define __SE_WIDE_VECTORS(name, _Tp) \
    __SE_VECTORS(name, _Tp) __SE_FOUR(name##4_16a, _Tp, 16, __SE_FUNCTION) __SE_FOUR(name##4_32a, _Tp, 32, __SE_FUNCTION)

__SE_VECTORS(char, signed char)
__SE_VECTORS(uchar, unsigned char)
__SE_VECTORS(short, short)
__SE_VECTORS(ushort, unsigned short)
__SE_VECTORS(int, int)
__SE_VECTORS(uint, unsigned int)
__SE_VECTORS(float, float)
__SE_WIDE_VECTORS(long, long)
__SE_WIDE_VECTORS(ulong, unsigned long)
__SE_WIDE_VECTORS(longlong, long long)
__SE_WIDE_VECTORS(ulonglong, unsigned long long)
__SE_WIDE_VECTORS(double, double)
#undef __SE_WIDE_VECTORS
#undef __SE_VECTORS
#undef __SE_FOUR

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned __x = 1, unsigned __y = 1, unsigned __z = 1) : x(__x), y(__y), z(__z) {}
    constexpr dim3(uint3 __v) : x(__v.x), y(__v.y), z(__v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
#ifdef __HIPCC_RTC__
    // From the built-in variables, and from hipRTC's own `dim3`.
    template <class _Tp, class = __streamexec::__if<__is_convertible_to(_Tp, __hip_own_dim3) && __is_class(_Tp)>>
    __SE_INLINE dim3(const _Tp& __v) : x(__v.x), y(__v.y), z(__v.z) {}
#endif
};

#ifdef __HIPCC_RTC__
// The built-in variables are hipRTC's, with the conversion that CUDA's have.
#define __SE_VARIABLE(name)                                            \
    struct __se_##name : decltype(__hip_own_##name) {                  \
        __SE_INLINE operator uint3() const { return {x, y, z}; }       \
    };                                                                 \
    extern const __attribute__((device, weak)) __se_##name name;
__SE_VARIABLE(threadIdx) __SE_VARIABLE(blockIdx) __SE_VARIABLE(blockDim) __SE_VARIABLE(gridDim)
#undef __SE_VARIABLE
#endif
