// cuda::barrier, and the copies that complete on one.
#pragma once
#include <cuda/atomic>
#include <streamexec/copies.h>

namespace cuda {

// A number of bytes, with the promise that it and both addresses are multiples of `_Alignment`.
template <size_t _Alignment> struct aligned_size_t {
    static constexpr size_t align = _Alignment;
    __device__ constexpr explicit aligned_size_t(size_t __bytes) : value(__bytes) {}
    __device__ constexpr operator size_t() const { return value; }
    size_t value;
};

struct __no_completion { __SE_DEVICE void operator()() const {} };

template <thread_scope _Scope, class _Completion = __no_completion> class barrier : _Completion {
    // The top bit of `__state` is the phase's parity, and the rest counts the arrivals that are due.
    static constexpr unsigned __parity = 1u << 31;
    unsigned __state, __expected;

public:
    typedef unsigned long long arrival_token;

    barrier() = default;
    barrier(const barrier&) = delete;
    __SE_DEVICE barrier(ptrdiff_t __count, _Completion __completion = _Completion())
        : _Completion(__completion), __state(__count), __expected(__count) {}
    friend __SE_DEVICE void init(barrier* __barrier, ptrdiff_t __count) { __barrier->__state = __barrier->__expected = __count; }
    friend __SE_DEVICE void init(barrier* __barrier, ptrdiff_t __count, _Completion __completion) {
        memcpy((void*)static_cast<_Completion*>(__barrier), &__completion, __is_empty(_Completion) ? 0 : sizeof __completion);
        init(__barrier, __count);
    }
    static __device__ constexpr ptrdiff_t max() { return (1 << 20) - 1; }

    __SE_DEVICE arrival_token arrive(ptrdiff_t __count = 1) {
        __streamexec::fence<_Scope>();
        const unsigned __before = __streamexec::add_to_word<_Scope>(&__state, unsigned(-__count));
        if ((__before & ~__parity) == __count) {
            __streamexec::fence<_Scope>();
            _Completion::operator()();
            __streamexec::fence<_Scope>();
            __streamexec::add_to_word<_Scope>(&__state, __parity + __streamexec::load_word(&__expected));
        }
        return __before >> 31;
    }
    // Waits for the end of the phase that has this parity.
    __SE_DEVICE void wait_parity(bool __is_odd) const {
        __streamexec::wait_until([&] { return __streamexec::load_word(&__state) >> 31 != __is_odd; });
        __streamexec::fence<_Scope>();
    }
    __SE_DEVICE void wait(arrival_token&& __token) const { wait_parity(__token); }
    __SE_DEVICE void arrive_and_wait() { wait(arrive()); }
    __SE_DEVICE void arrive_and_drop() {
        __streamexec::add_to_word<_Scope>(&__expected, ~0u);
        arrive();
    }
};

// `_Sync` is a barrier or a pipeline. Either one orders the copy, since it is done before the arrival.
template <class _Sync> __SE_DEVICE void memcpy_async(void* __to, const void* __from, size_t __bytes, _Sync&) {
    __streamexec::copy_share(__to, __from, __bytes);
}
template <class _Group, class _Sync>
__SE_DEVICE void memcpy_async(const _Group& __group, void* __to, const void* __from, size_t __bytes, _Sync&) {
    __streamexec::copy_share(__to, __from, __bytes, __group.thread_rank(), __group.size());
}

namespace std {
template <class _Completion = __no_completion> using barrier = cuda::barrier<thread_scope_system, _Completion>;
}

}
