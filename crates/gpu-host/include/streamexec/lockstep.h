// Has the lanes of a warp make their `volatile` accesses in step, for code that relies on that, and
// lets other threads run while one polls.
//
// A source that uses `volatile` is compiled with ThreadSanitizer's instrumentation, which calls a hook
// before each access. src/compile/assembly removes the calls for plain accesses.
#pragma once

#define __SE_HOOK extern "C" __attribute__((used, noinline, no_sanitize("thread")))

namespace __se {
// The compiler adds the call after it has optimised, and does not expect a switch in it. The kernel
// may not have stored `fiber` yet, or may go on believing that it is null and use the loop's indices.
__attribute__((noinline, no_sanitize("thread"))) static void keep_in_step(void* place, void* read) {
    const int x = loop_x, y = loop_y, z = loop_z, global_x = loop_global_x;
    fiber = context->current;
    wait(LOCKSTEP, (u64)place, (u64)read, 0);
    loop_x = x, loop_y = y, loop_z = z, loop_unsigned_x = loop_global_x = global_x;
}
}

#define __SE_VOLATILE(kind, bytes)                                                              \
    __SE_HOOK void __tsan_##kind##_read##bytes(void* at) { __se::keep_in_step(__builtin_return_address(0), at); } \
    __SE_HOOK void __tsan_##kind##_write##bytes(void*) { __se::keep_in_step(__builtin_return_address(0), nullptr); }
#define __SE_VOLATILES(bytes) __SE_VOLATILE(volatile, bytes) __SE_VOLATILE(unaligned_volatile, bytes)
__SE_VOLATILES(1) __SE_VOLATILES(2) __SE_VOLATILES(4) __SE_VOLATILES(8) __SE_VOLATILES(16)
#undef __SE_VOLATILE
#undef __SE_VOLATILES

// GCC also turns each atomic operation into a call.
#ifndef __clang__
#define __SE_CHANGE(bits, T, name, builtin)                                                     \
    __SE_HOOK T __tsan_atomic##bits##_##name(volatile void* at, T value, int) {                 \
        return __atomic_##builtin((T*)at, value, __ATOMIC_SEQ_CST);                             \
    }
#define __SE_SWAP(bits, T, name)                                                                \
    __SE_HOOK bool __tsan_atomic##bits##_compare_exchange_##name(volatile void* at, void* old, T value, int, int) { \
        return __atomic_compare_exchange_n((T*)at, (T*)old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }
#define __SE_ATOMICS(bits, T)                                                                   \
    __SE_HOOK T __tsan_atomic##bits##_load(const volatile void* at, int) {                      \
        return __atomic_load_n((T*)at, __ATOMIC_SEQ_CST);                                       \
    }                                                                                           \
    __SE_HOOK void __tsan_atomic##bits##_store(volatile void* at, T value, int) {               \
        __atomic_store_n((T*)at, value, __ATOMIC_SEQ_CST);                                      \
    }                                                                                           \
    __SE_CHANGE(bits, T, exchange, exchange_n) __SE_CHANGE(bits, T, fetch_add, fetch_add)       \
    __SE_CHANGE(bits, T, fetch_sub, fetch_sub) __SE_CHANGE(bits, T, fetch_and, fetch_and)       \
    __SE_CHANGE(bits, T, fetch_or, fetch_or) __SE_CHANGE(bits, T, fetch_xor, fetch_xor)         \
    __SE_SWAP(bits, T, strong) __SE_SWAP(bits, T, weak)
__SE_ATOMICS(8, unsigned char) __SE_ATOMICS(16, unsigned short) __SE_ATOMICS(32, unsigned) __SE_ATOMICS(64, __UINT64_TYPE__)
#undef __SE_CHANGE
#undef __SE_SWAP
#undef __SE_ATOMICS
__SE_HOOK void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__SE_HOOK void __tsan_atomic_signal_fence(int) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
#endif
#undef __SE_HOOK
