// cuda::atomic and cuda::atomic_ref. An ordered operation is a relaxed one between fences.
#pragma once
#include <streamexec/cuda_std.h>
#include <streamexec/memory_order.h>

namespace cuda {

enum thread_scope {
    thread_scope_system = __streamexec::SYSTEM,
    thread_scope_device = __streamexec::DEVICE,
    thread_scope_block = __streamexec::BLOCK,
    thread_scope_thread = __streamexec::THREAD
};

enum memory_order {
    memory_order_relaxed, memory_order_consume, memory_order_acquire,
    memory_order_release, memory_order_acq_rel, memory_order_seq_cst
};

__SE_DEVICE void atomic_thread_fence(memory_order __order, thread_scope __scope = thread_scope_system) {
    if (__order == memory_order_relaxed || __scope == thread_scope_thread) return;
    __scope == thread_scope_system ? __threadfence_system() : __scope == thread_scope_device ? __threadfence() : __threadfence_block();
}

// The operations on a value of 1, 2, 4 or 8 bytes, whose address `_Self` gives.
template <class _Self, class _Tp, thread_scope _Scope> class __atomic_operations {
    static_assert(sizeof(_Tp) <= 8 && (sizeof(_Tp) & (sizeof(_Tp) - 1)) == 0, "an atomic value has 1, 2, 4 or 8 bytes");
    typedef ::std::conditional_t<sizeof(_Tp) == 1, unsigned char, ::std::conditional_t<sizeof(_Tp) == 2, unsigned short,
            ::std::conditional_t<sizeof(_Tp) == 4, unsigned, unsigned long long>>> _Word;
    typedef ::std::conditional_t<::std::is_pointer<_Tp>::value, ptrdiff_t, _Tp> _Step;

    __SE_DEVICE _Word* __word() const volatile { return (_Word*)((const _Self*)this)->__address(); }
    template <class _To, class _From> static __SE_DEVICE _To __as(_From __from) {
        _To __to;
        memcpy((void*)&__to, &__from, sizeof __to);
        return __to;
    }
    static __SE_DEVICE void __release(memory_order __order) {
        if (__order >= memory_order_release) __streamexec::fence<_Scope>();
    }
    static __SE_DEVICE _Tp __acquire(_Word __found, memory_order __order) {
        if (__order != memory_order_relaxed && __order != memory_order_release) __streamexec::fence<_Scope>();
        return __as<_Tp>(__found);
    }
    template <class _Change> __SE_DEVICE _Tp __update(memory_order __order, _Change __change) const volatile {
        __release(__order);
        for (_Word __old = __streamexec::load_word(__word());;) {
            const _Word __found = __streamexec::swap_word_if<_Scope>(__word(), __old, __as<_Word, _Tp>(__change(__as<_Tp>(__old))));
            if (__found == __old) return __acquire(__old, __order);
            __old = __found;
        }
    }

public:
#define __SE_ORDER memory_order __order = memory_order_seq_cst
    typedef _Tp value_type;
    static constexpr bool is_always_lock_free = true;
    __SE_DEVICE bool is_lock_free() const volatile { return true; }

    __SE_DEVICE _Tp load(__SE_ORDER) const volatile {
        __release(__order);
        return __acquire(__streamexec::load_word(__word()), __order);
    }
    __SE_DEVICE void store(_Tp __value, __SE_ORDER) const volatile {
        __release(__order);
        __streamexec::store_word(__word(), __as<_Word>(__value));
    }
    __SE_DEVICE bool compare_exchange_strong(_Tp& __expected, _Tp __value, __SE_ORDER, memory_order = memory_order_relaxed) const volatile {
        __release(__order);
        const _Word __old = __as<_Word>(__expected), __found = __streamexec::swap_word_if<_Scope>(__word(), __old, __as<_Word>(__value));
        const _Tp __seen = __acquire(__found, memory_order_acquire);
        if (__found != __old) __expected = __seen;
        return __found == __old;
    }
    template <class... _Orders> __SE_DEVICE bool compare_exchange_weak(_Tp& __expected, _Tp __value, _Orders... __orders) const volatile {
        return compare_exchange_strong(__expected, __value, __orders...);
    }
    __SE_DEVICE _Tp fetch_add(_Step __by, __SE_ORDER) const volatile {
        if constexpr (::std::is_integral<_Tp>::value)
            return __release(__order), __acquire(__streamexec::add_to_word<_Scope>(__word(), _Word(__by)), __order);
        else
            return __update(__order, [=](_Tp __old) { return __old + __by; });
    }
    __SE_DEVICE _Tp fetch_sub(_Step __by, __SE_ORDER) const volatile { return fetch_add(-__by, __order); }
#define __SE_UPDATE(name, ...) \
    __SE_DEVICE _Tp name(_Tp __value, __SE_ORDER) const volatile { return __update(__order, [=](_Tp __old) { return __VA_ARGS__; }); }
    __SE_UPDATE(exchange, (void)__old, __value)
    __SE_UPDATE(fetch_and, __old & __value) __SE_UPDATE(fetch_or, __old | __value) __SE_UPDATE(fetch_xor, __old ^ __value)
    __SE_UPDATE(fetch_min, __value < __old ? __value : __old) __SE_UPDATE(fetch_max, __old < __value ? __value : __old)
#undef __SE_UPDATE

    __SE_DEVICE void wait(_Tp __old, __SE_ORDER) const volatile {
        __streamexec::wait_until([&] { return __as<_Word>(load(__order)) != __as<_Word>(__old); });
    }
    __SE_DEVICE void notify_one() const volatile {}
    __SE_DEVICE void notify_all() const volatile {}
#undef __SE_ORDER

    __SE_DEVICE operator _Tp() const volatile { return load(); }
    __SE_DEVICE _Tp operator++(int) const volatile { return fetch_add(1); }
    __SE_DEVICE _Tp operator--(int) const volatile { return fetch_sub(1); }
    __SE_DEVICE _Tp operator++() const volatile { return fetch_add(1) + 1; }
    __SE_DEVICE _Tp operator--() const volatile { return fetch_sub(1) - 1; }
    __SE_DEVICE _Tp operator+=(_Step __by) const volatile { return fetch_add(__by) + __by; }
    __SE_DEVICE _Tp operator-=(_Step __by) const volatile { return fetch_sub(__by) - __by; }
    __SE_DEVICE _Tp operator&=(_Tp __value) const volatile { return fetch_and(__value) & __value; }
    __SE_DEVICE _Tp operator|=(_Tp __value) const volatile { return fetch_or(__value) | __value; }
    __SE_DEVICE _Tp operator^=(_Tp __value) const volatile { return fetch_xor(__value) ^ __value; }
};

template <class _Tp, thread_scope _Scope = thread_scope_system>
struct atomic : __atomic_operations<atomic<_Tp, _Scope>, _Tp, _Scope> {
    atomic() = default;
    atomic(const atomic&) = delete;
    __device__ constexpr atomic(_Tp __initial) : __value(__initial) {}
    __SE_DEVICE _Tp operator=(_Tp __next) { return this->store(__next), __next; }
    __SE_DEVICE const _Tp* __address() const { return &__value; }

private:
    alignas(sizeof(_Tp)) _Tp __value;
};

template <class _Tp, thread_scope _Scope = thread_scope_system>
struct atomic_ref : __atomic_operations<atomic_ref<_Tp, _Scope>, ::std::remove_cv_t<_Tp>, _Scope> {
    static constexpr size_t required_alignment = sizeof(_Tp);
    __SE_DEVICE explicit atomic_ref(_Tp& __value) : __at(&__value) {}
    __SE_DEVICE _Tp operator=(_Tp __next) const { return this->store(__next), __next; }
    __SE_DEVICE _Tp* __address() const { return __at; }

private:
    _Tp* __at;
};

namespace std {
using cuda::atomic, cuda::atomic_ref, cuda::atomic_thread_fence, cuda::memory_order;
using cuda::memory_order_relaxed, cuda::memory_order_consume, cuda::memory_order_acquire;
using cuda::memory_order_release, cuda::memory_order_acq_rel, cuda::memory_order_seq_cst;
}

}
