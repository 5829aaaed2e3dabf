// Arithmetic that C++ leaves undefined, with the results that an NVIDIA GPU gives.
#pragma once
#include <streamexec/rounding.h>

namespace __se {
template <class T> constexpr bool is_object = __is_class(T) || __is_union(T);
template <class T> constexpr bool is_object<T&> = is_object<T>;

// The rewriter sends the operand of each cast to an integer type through this. A float is clamped to
// 32 or 64 bits, as the GPU's instruction does, and a narrower type takes the low bits of that.
#ifndef __SE_PLAIN_CASTS
#define __SE_FOLDED __attribute__((always_inline)) constexpr
template <class To> struct Cast {
    To value;

    template <class From> static __SE_FOLDED To clamped(From x) {
        if constexpr (sizeof(To) >= 4) return __streamexec::__saturated<To>(x);
        else if constexpr (To(-1) < 0) return __streamexec::__saturated<int>(x);
        else return __streamexec::__saturated<unsigned>(x);
    }
    __SE_FOLDED explicit Cast(float x) : value(clamped(x)) {}
    __SE_FOLDED explicit Cast(double x) : value(clamped(x)) {}
    template <class From, If<!is_object<From>, int> = 0> __SE_FOLDED explicit Cast(From x) : value((To)x) {}
    template <class From, If<is_object<From>, int> = 0> __SE_FOLDED explicit Cast(From&& x) : value((To)(From&&)x) {}
    __SE_FOLDED operator To() const { return value; }
};
#undef __SE_FOLDED
#endif
}

#ifdef __x86_64__
// The processor traps on the least integer divided by -1, where a GPU wraps. No compiler has an option
// for that, so these assembler macros stand for the two instructions. The prefix, which means nothing,
// keeps a macro from calling itself.
#define __SE_DIVIDE(size, quotient)                 \
    __asm__(".macro idiv" size " divisor:vararg\n"  \
            "cmp" size " $-1, \\divisor\n"          \
            "jne .Lse_divide\\@\n"                  \
            "neg" size " " quotient "\n"            \
            "xorl %edx, %edx\n"                     \
            "jmp .Lse_divided\\@\n"                 \
            ".Lse_divide\\@: ds idiv" size " \\divisor\n" \
            ".Lse_divided\\@:\n"                    \
            ".endm");
__SE_DIVIDE("l", "%eax") __SE_DIVIDE("q", "%rax")
#undef __SE_DIVIDE
#endif
