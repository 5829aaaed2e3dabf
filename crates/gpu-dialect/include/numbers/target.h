// Tells the three targets apart, for the headers that serve them all.
//
// These headers are read after the user's macros are defined, so they use reserved names only.
// They never take `__CUDA_ARCH__` for a sign of NVIDIA: a source may give it any value elsewhere.
#pragma once

// __SE_PTX_ARCH   NVIDIA's architecture, and 0 on the other targets
// __SE_INLINE     starts a member function, or a template that has parameters of its own
// __SE_FUNCTION   starts a library function. As a template, it is compiled only when it is used, and
//                 it gives way to a plain function of the same signature, from the user or the compiler
// __SE_OVERRIDE   starts a function that HIP has too, but computes otherwise than CUDA
// __SE_PREFERRED  makes an overload win over HIP's own of the same signature
#if defined(__STREAMEXEC_HOST__)
#define __SE_PTX_ARCH 0
#define __SE_INLINE inline
#elif defined(__HIPCC_RTC__)
#define __SE_PTX_ARCH 0
#define __SE_INLINE __attribute__((device, always_inline)) inline
#else
#define __SE_PTX_ARCH __CUDA_ARCH__
#define __SE_INLINE __device__ __forceinline__
#endif
#define __SE_FUNCTION template <class = void> __SE_INLINE

#ifdef __HIPCC_RTC__
#define __SE_PREFERRED __attribute__((enable_if(true, "")))
#define __SE_OVERRIDE __SE_PREFERRED __SE_INLINE
#else
#define __SE_OVERRIDE __SE_FUNCTION
#endif

namespace __streamexec {
template <bool, class _Tp> struct __when {};
template <class _Tp> struct __when<true, _Tp> { typedef _Tp __type; };
// `_Tp` where the condition holds. Elsewhere the template that names it is no candidate.
template <bool __condition, class _Tp = void> using __if = typename __when<__condition, _Tp>::__type;

template <class _Tp> struct __integer { static constexpr bool __is = false; };
#define __SE_INTEGER(_Tp) template <> struct __integer<_Tp> { static constexpr bool __is = true; };
#define __SE_INTEGERS(_Tp) __SE_INTEGER(signed _Tp) __SE_INTEGER(unsigned _Tp)
__SE_INTEGER(char) __SE_INTEGERS(char) __SE_INTEGERS(short) __SE_INTEGERS(int) __SE_INTEGERS(long) __SE_INTEGERS(long long)
#undef __SE_INTEGERS
#undef __SE_INTEGER

// The nearest value of an integer type of 8 or 16 bits.
template <class _Tp> __SE_INLINE _Tp __clamped(int __x) {
    constexpr int __count = 1 << 8 * sizeof(_Tp), __least = _Tp(-1) > _Tp(0) ? 0 : -__count / 2;
    return __x < __least ? __least : __x >= __least + __count ? __least + __count - 1 : __x;
}

#if !__SE_PTX_ARCH
template <class _To, class _From> __SE_INLINE _To __bits(_From __x) {
    _To __same;
    __builtin_memcpy((void*)&__same, &__x, sizeof __same);
    return __same;
}
#endif
}
