// Atomic operations. They are relaxed, as CUDA's are, and every scope is the whole machine.
#pragma once

namespace __se {
template <unsigned bytes> struct Word;
template <> struct Word<2> { typedef unsigned short Type; };
template <> struct Word<4> { typedef unsigned Type; };
template <> struct Word<8> { typedef u64 Type; };

// Replaces `*at` by `change(*at)`, and gives what was there.
template <class T, class Change> inline T update(T* at, Change change) {
    typedef typename Word<sizeof(T)>::Type W;
    W old = __atomic_load_n((W*)at, __ATOMIC_RELAXED);
    for (;;) {
        const W next = bits<W, T>(change(bits<T>(old)));
        if (next == old || __atomic_compare_exchange_n((W*)at, &old, next, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED))
            return bits<T>(old);
    }
}

// Returns `old`, which an operation has just found at `at`. The caller may be in a loop that waits for
// another thread to change it.
template <class T> inline T seen(T* at, T old) {
    if constexpr (!__is_class(T)) {
        typedef typename Word<sizeof(T)>::Type W;
        polled(__atomic_load_n((W*)at, __ATOMIC_RELAXED) == bits<W>(old));
    }
    return old;
}
}

#define __SE_ATOMIC(T, name, ...)                                                           \
    __SE_FN T name(T* __at, T __v) { return __se::seen<T>(__at, __VA_ARGS__); }             \
    __SE_FN T name##_block(T* __at, T __v) { return name<>(__at, __v); }                    \
    __SE_FN T name##_system(T* __at, T __v) { return name<>(__at, __v); }
#define __SE_ATOMIC_LOOP(T, name, next) \
    __SE_ATOMIC(T, name, __se::update(__at, [=](T __old) -> T { return next; }))

#define __SE_ATOMIC_CAS(T)                                                                  \
    __SE_FN T atomicCAS(T* at, T expected, T value) {                                       \
        __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_ACQ_REL,          \
                                    __ATOMIC_ACQUIRE);                                      \
        return __se::seen(at, expected);                                                    \
    }                                                                                       \
    __SE_FN T atomicCAS_block(T* at, T expected, T value) { return atomicCAS<>(at, expected, value); } \
    __SE_FN T atomicCAS_system(T* at, T expected, T value) { return atomicCAS<>(at, expected, value); }

#define __SE_ATOMIC_INTEGER(T)                                                              \
    __SE_ATOMIC(T, atomicAdd, __atomic_fetch_add(__at, __v, __ATOMIC_RELAXED))              \
    __SE_ATOMIC(T, atomicSub, __atomic_fetch_sub(__at, __v, __ATOMIC_RELAXED))              \
    __SE_ATOMIC(T, atomicAnd, __atomic_fetch_and(__at, __v, __ATOMIC_RELAXED))              \
    __SE_ATOMIC(T, atomicOr, __atomic_fetch_or(__at, __v, __ATOMIC_RELAXED))                \
    __SE_ATOMIC(T, atomicXor, __atomic_fetch_xor(__at, __v, __ATOMIC_RELAXED))              \
    __SE_ATOMIC(T, atomicExch, __atomic_exchange_n(__at, __v, __ATOMIC_ACQ_REL))            \
    __SE_ATOMIC_LOOP(T, atomicMin, __v < __old ? __v : __old)                               \
    __SE_ATOMIC_LOOP(T, atomicMax, __v > __old ? __v : __old)                               \
    __SE_ATOMIC_CAS(T)

#define __SE_ATOMIC_FLOAT(T)                                                                \
    __SE_ATOMIC_LOOP(T, atomicAdd, __old + __v)                                             \
    __SE_ATOMIC_LOOP(T, atomicSub, __old - __v)                                             \
    __SE_ATOMIC_LOOP(T, atomicExch, __v)                                                    \
    __SE_ATOMIC_LOOP(T, atomicMin, __v < __old ? __v : __old)                               \
    __SE_ATOMIC_LOOP(T, atomicMax, __v > __old ? __v : __old)

__SE_ATOMIC_INTEGER(int)
__SE_ATOMIC_INTEGER(unsigned)
__SE_ATOMIC_INTEGER(long)
__SE_ATOMIC_INTEGER(unsigned long)
__SE_ATOMIC_INTEGER(long long)
__SE_ATOMIC_INTEGER(unsigned long long)
__SE_ATOMIC_CAS(unsigned short)
__SE_ATOMIC_FLOAT(float)
__SE_ATOMIC_FLOAT(double)
__SE_ATOMIC_LOOP(unsigned, atomicInc, __old >= __v ? 0 : __old + 1)
__SE_ATOMIC_LOOP(unsigned, atomicDec, __old == 0 || __old > __v ? __v : __old - 1)
#undef __SE_ATOMIC_CAS
#undef __SE_ATOMIC_INTEGER
#undef __SE_ATOMIC_FLOAT

// Each element is added atomically by itself, as in CUDA.
#define __SE_ADD(element) atomicAdd<>(&__at->element, __v.element)
__SE_ATOMIC(float2, atomicAdd, {__SE_ADD(x), __SE_ADD(y)})
__SE_ATOMIC(float4, atomicAdd, {__SE_ADD(x), __SE_ADD(y), __SE_ADD(z), __SE_ADD(w)})
#undef __SE_ADD
