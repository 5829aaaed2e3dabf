// The function objects of libcu++.
#pragma once
#include <functional>
#include <streamexec/cuda_std.h>

namespace cuda {

#define __SE_CHOICE(name, ...)                                                                              \
    template <class _Tp = void> struct name {                                                               \
        __device__ constexpr _Tp operator()(const _Tp& __a, const _Tp& __b) const { return __VA_ARGS__; }   \
    };                                                                                                      \
    template <> struct name<void> {                                                                         \
        template <class _Tp, class _Up> __device__ constexpr auto operator()(const _Tp& __a, const _Up& __b) const { \
            return __VA_ARGS__;                                                                             \
        }                                                                                                   \
    };
__SE_CHOICE(maximum, __a < __b ? __b : __a) __SE_CHOICE(minimum, __a < __b ? __a : __b)
#undef __SE_CHOICE

}
