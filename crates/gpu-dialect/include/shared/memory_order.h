// Relaxed atomic operations and fences, for the headers that build ordered ones from them.
#pragma once
#include <streamexec/lanes.h>

namespace __streamexec {

// The values are those of libcu++'s `thread_scope`.
enum Scope { SYSTEM = 0, DEVICE = 1, BLOCK = 2, THREAD = 10 };

template <int _Scope> __SE_DEVICE void fence() {
    if (_Scope == SYSTEM) __threadfence_system();
    else if (_Scope == DEVICE) __threadfence();
    else if (_Scope == BLOCK) __threadfence_block();
}

// `_Word` is an unsigned integer of 1, 2, 4 or 8 bytes.
#if defined(__STREAMEXEC_HOST__) || defined(__HIPCC_RTC__)

template <class _Word> __SE_DEVICE _Word load_word(const _Word* __at) {
#ifdef __STREAMEXEC_HOST__
    // The caller may be waiting for another thread of its block, which has to be given a turn.
    __se::polled();
#endif
    return __atomic_load_n(__at, __ATOMIC_RELAXED);
}
template <class _Word> __SE_DEVICE void store_word(_Word* __at, _Word __value) {
    __atomic_store_n(__at, __value, __ATOMIC_RELAXED);
}
template <int _Scope, class _Word> __SE_DEVICE _Word swap_word_if(_Word* __at, _Word __expected, _Word __value) {
    if (!__atomic_compare_exchange_n(__at, &__expected, __value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
#ifdef __STREAMEXEC_HOST__
        __se::polled();
#endif
    }
    return __expected;
}
template <int _Scope, class _Word> __SE_DEVICE _Word add_to_word(_Word* __at, _Word __value) {
    return __atomic_fetch_add(__at, __value, __ATOMIC_RELAXED);
}

#else

// PTX treats a volatile access as a relaxed one for the whole system.
template <class _Word> __SE_DEVICE _Word load_word(const _Word* __at) { return *(const volatile _Word*)__at; }
template <class _Word> __SE_DEVICE void store_word(_Word* __at, _Word __value) { *(volatile _Word*)__at = __value; }

template <int _Scope, class _Word> __SE_DEVICE _Word swap_word_if(_Word* __at, _Word __expected, _Word __value) {
    if constexpr (sizeof(_Word) < 4) {
        const unsigned __shift = (size_t)__at % 4 * 8, __mask = unsigned(_Word(~0u)) << __shift;
        unsigned* const __whole = (unsigned*)((size_t)__at / 4 * 4);
        for (unsigned __old = load_word(__whole);;) {
            if (_Word(__old >> __shift) != __expected) return _Word(__old >> __shift);
            const unsigned __next = (__old & ~__mask) | unsigned(__value) << __shift;
            const unsigned __found = swap_word_if<_Scope>(__whole, __old, __next);
            if (__found == __old) return __expected;
            __old = __found;
        }
    } else {
#if __CUDA_ARCH__ >= 600
        if (_Scope == SYSTEM) return atomicCAS_system(__at, __expected, __value);
#endif
        return atomicCAS(__at, __expected, __value);
    }
}

template <int _Scope, class _Word> __SE_DEVICE _Word add_to_word(_Word* __at, _Word __value) {
    if constexpr (sizeof(_Word) < 4) {
        for (;;) {
            const _Word __old = load_word(__at);
            if (swap_word_if<_Scope>(__at, __old, _Word(__old + __value)) == __old) return __old;
        }
    } else {
#if __CUDA_ARCH__ >= 600
        if (_Scope == SYSTEM) return atomicAdd_system(__at, __value);
#endif
        return atomicAdd(__at, __value);
    }
}

#endif

// Waits until another thread has made `__is_done` true.
template <class _Test> __SE_DEVICE void wait_until(_Test __is_done) {
#ifdef __HIPCC_RTC__
    // A wave's lanes run in step, so one that waits for another of its own wave would wait for ever.
    for (unsigned __turn = 0; !__is_done(); __builtin_amdgcn_s_sleep(1))
        if (++__turn == 1u << 28) __builtin_trap();
#elif defined(__STREAMEXEC_HOST__)
    while (!__is_done()) __nanosleep(0);
#else
    while (!__is_done()) {}
#endif
}

}
