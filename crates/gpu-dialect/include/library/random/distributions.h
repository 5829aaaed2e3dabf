// curand_kernel.h: uniform, normal and log-normal numbers, made from the same bits as cuRAND's.
#pragma once
#include <math.h>
#include <streamexec/philox.h>
#include <streamexec/xorwow.h>

// CUDA 13 deprecates `double4`, which cuRAND's functions still return.
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444
#endif

namespace __streamexec {

// These lie in (0, 1].
__SE_DEVICE float unit_float(unsigned __bits) { return __bits * 0x1p-32f + 0x1p-33f; }
template <class _State> __SE_DEVICE double unit_double(_State* __state) {
    const unsigned long long __low = curand(__state), __high = curand(__state);
    return (__low ^ __high << 21) * 0x1p-53 + 0x1p-54;
}

// Box and Muller's transform gives two numbers at a time. The second waits in the state, and this
// tells which distribution it is for.
enum Spare { NO_SPARE, NORMAL_SPARE, LOG_NORMAL_SPARE };

template <class _Real, class _Draw> __SE_DEVICE _Real one_of_two(int& __flag, _Real& __spare, Spare __kind, _Draw __draw) {
    if (__flag == __kind) return __flag = NO_SPARE, __spare;
    const auto __pair = __draw();
    return __flag = __kind, __spare = __pair.y, __pair.x;
}

}

template <class _State> __SE_DEVICE float curand_uniform(_State* __state) { return __streamexec::unit_float(curand(__state)); }
__SE_DEVICE double curand_uniform_double(curandState* __state) { return __streamexec::unit_double(__state); }
__SE_DEVICE double curand_uniform_double(curandStatePhilox4_32_10* __state) { return (curand(__state) + 1.0) * 0x1p-32; }

__SE_DEVICE float4 curand_uniform4(curandStatePhilox4_32_10* __state) {
    using __streamexec::unit_float;
    const uint4 __bits = curand4(__state);
    return make_float4(unit_float(__bits.x), unit_float(__bits.y), unit_float(__bits.z), unit_float(__bits.w));
}
__SE_DEVICE double2 curand_uniform2_double(curandStatePhilox4_32_10* __state) {
    const double __first = __streamexec::unit_double(__state);
    return make_double2(__first, __streamexec::unit_double(__state));
}

template <class _State> __SE_DEVICE float2 curand_normal2(_State* __state) {
    constexpr float __turn = 0x1p-32f * 6.2831855f;
    const float __radius = sqrtf(-2 * logf(curand_uniform(__state))), __angle = curand(__state) * __turn + __turn / 2;
    return make_float2(__radius * __sinf(__angle), __radius * __cosf(__angle));
}
template <class _State> __SE_DEVICE double2 curand_normal2_double(_State* __state) {
    const double __radius = sqrt(-2 * log(__streamexec::unit_double(__state))), __halves = 2 * __streamexec::unit_double(__state);
    return make_double2(__radius * sinpi(__halves), __radius * cospi(__halves));
}

#define __SE_NORMALS(Real, suffix)                                                                              \
    template <class _State> __SE_DEVICE Real##2 curand_log_normal2##suffix(_State* __state, Real __mean, Real __deviation) { \
        const Real##2 __pair = curand_normal2##suffix(__state);                                                 \
        return make_##Real##2(exp(__mean + __deviation * __pair.x), exp(__mean + __deviation * __pair.y));      \
    }                                                                                                           \
    template <class _State> __SE_DEVICE Real curand_normal##suffix(_State* __state) {                           \
        return __streamexec::one_of_two(__state->boxmuller_flag##suffix, __state->boxmuller_extra##suffix,      \
                                        __streamexec::NORMAL_SPARE, [=] { return curand_normal2##suffix(__state); }); \
    }                                                                                                           \
    template <class _State> __SE_DEVICE Real curand_log_normal##suffix(_State* __state, Real __mean, Real __deviation) { \
        return __streamexec::one_of_two(__state->boxmuller_flag##suffix, __state->boxmuller_extra##suffix,      \
            __streamexec::LOG_NORMAL_SPARE, [=] { return curand_log_normal2##suffix(__state, __mean, __deviation); }); \
    }                                                                                                           \
    __SE_FOUR(Real, curand_normal4##suffix(curandStatePhilox4_32_10* __state), curand_normal2##suffix(__state)) \
    __SE_FOUR(Real, curand_log_normal4##suffix(curandStatePhilox4_32_10* __state, Real __mean, Real __deviation), \
              curand_log_normal2##suffix(__state, __mean, __deviation))
#define __SE_FOUR(Real, head, two)                                        \
    __SE_DEVICE Real##4 head {                                            \
        const Real##2 __first = two, __second = two;                      \
        return Real##4{__first.x, __first.y, __second.x, __second.y}; \
    }
__SE_NORMALS(float, )
__SE_NORMALS(double, _double)
__SE_FOUR(double, curand_uniform4_double(curandStatePhilox4_32_10* __state), curand_uniform2_double(__state))
#undef __SE_FOUR
#undef __SE_NORMALS

#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
