// What the compiler calls at each load and store of a checked kernel. It is compiled apart from the
// kernel and always optimised, so checks cost the same in a debug build of the application.
//
// The hooks are ThreadSanitizer's. AddressSanitizer's leave out the store of `x[i] += 1` and any
// access at a constant index, and do not tell an atomic operation from a plain one.

#include "threads.h"

// The linker sends each call of `name` to `__wrap_name`, and the C library's is `__real_name`.
extern "C" {
void *__real_memmove(void*, const void*, __se::u64), *__real_memset(void*, int, __se::u64);
void *__real_malloc(__se::u64), __real_free(void*);
}

namespace __se {
HOT bool allows(const Region& region, u64 address, u64 len, unsigned use) {
    const u64 offset = address - region.start;
    return offset < region.len && len <= region.len - offset && (!(use & WRITE) || region.is_writable);
}

template <class Word> HOT bool is_written(const unsigned char* marks) {
    Word word;
    __builtin_memcpy(&word, marks, sizeof word);
    return word == (Word)0x0101010101010101;
}

HOT bool is_written(const unsigned char* marks, u64 len, unsigned use) {
    // Nothing tells a struct's padding from its members, but it never comes first.
    if (use & PADDED || len == 1) return *marks;
    if (len == 2) return is_written<unsigned short>(marks);
    if (len == 4) return is_written<unsigned>(marks);
    return is_written<u64>(marks) && is_written<u64>(marks + len - 8);
}

HOT void note_device(const Region& region, u64 address, u64 len, unsigned use, u64 place) {
    if (!region.written) return;
    unsigned char* marks = region.written + (address - region.start);
    if (use & READ && !is_written(marks, len, use)) stop(UNWRITTEN, address, len, use, place);
    if (use & WRITE) __builtin_constant_p(len) ? __builtin_memset(marks, 1, len) : __real_memset(marks, 1, len);
}

HOT Region& site_of(u64 place) { return state->sites[place / 4 % SITES]; }

__attribute__((noinline)) static void check_any(const volatile void* at, u64 len, unsigned use, u64 place) {
    const u64 address = (u64)at, top = state->stack_top;
    if (!len || (address > (u64)__builtin_frame_address(0) && address < top && len <= top - address)) return;
    Region& site = site_of(place);
    if (!allows(site, address, len, use)) {
        const Watch* watch = state->watch;
        const Region *region = watch->regions, *end = region + watch->region_count;
        while (region < end && !allows(*region, address, len, use)) region++;
        if (region < end)
            site = *region;
        else if (!watch->find(watch, address, len, &site) || !allows(site, address, len, use))
            stop(STRAY, address, len, use, place);
    }
    site.cells ? note_any(site, address, len, use, place) : note_device(site, address, len, use, place);
}

template <u64 len, unsigned use> HOT Window& window_of(u64 place) {
    return state->windows[(2 * __builtin_ctz(len) + (use == WRITE)) * WINDOWS + place / 4 % WINDOWS];
}

// The same, and quicker for a place that uses the region that it used last.
template <u64 len, unsigned use> __attribute__((noinline)) static void check_site(void* at, u64 place) {
    const Region& site = site_of(place);
    if (__builtin_expect(!allows(site, (u64)at, len, use), 0)) return check_any(at, len, use, place);
    if (site.cells)
        return len == 4 ? note_word<use>(site, (u64)at, place) : note_any(site, (u64)at, len, use, place);
    if (site.written) return note_device(site, (u64)at, len, use, place);
    window_of<len, use>(place) = {site.start, site.len - len + 1};
}

template <u64 len, unsigned use> HOT void check(void* at, u64 place) {
    const Window& window = window_of<len, use>(place);
    if (__builtin_expect((u64)at - window.start >= window.count, 0)) check_site<len, use>(at, place);
}

__attribute__((noinline)) static void check_atomic(const volatile void* at, u64 len, unsigned use, u64 place) {
    if ((u64)at & (len - 1)) stop(MISALIGNED, (u64)at, len, use | ATOMIC, place);
    state->acquired[state->rank] = tick();
    check_any(at, len, use | ATOMIC, place);
}

// A warp makes its `volatile` accesses in step, as it does without the checks. They order nothing.
__attribute__((noinline)) static void check_volatile(void* at, u64 len, unsigned use, u64 place) {
    suspend(LOCKSTEP, place, use == READ ? (u64)at : 0, 0);
    check_any(at, len, use, place);
}

// What the compiler tells the handlers of undefined arithmetic.
struct Operation {
    const char* file;
    unsigned line, column;
    // Each has a kind, and then twice the logarithm of the width, plus one if it is signed.
    const unsigned short* types[2];

    // The built-in headers may rely on what the CPU does. src/compile/folder.rs names their folder.
    bool is_users() const { return file[0] != '(' || file[1] != 'b'; }
    unsigned bits(unsigned operand) const { return 1u << (types[operand][1] >> 1); }
};

struct Mismatch {
    const char* file;
    unsigned line, column;
    const void* type;
    unsigned char log_alignment, kind;
};
}

using namespace __se;

#define PLAIN(len)                                                              \
    void __tsan_read##len(void* at) { check<len, READ>(at, PLACE); }            \
    void __tsan_write##len(void* at) { check<len, WRITE>(at, PLACE); }          \
    void __tsan_volatile_read##len(void* at) { check_volatile(at, len, READ, PLACE); } \
    void __tsan_volatile_write##len(void* at) { check_volatile(at, len, WRITE, PLACE); }

#define CHANGE(bits, T, name, builtin)                                          \
    T __tsan_atomic##bits##_##name(T* at, T value, int) {                       \
        check_atomic(at, sizeof(T), READ | WRITE, PLACE);                       \
        return __atomic_##builtin(at, value, __ATOMIC_SEQ_CST);                 \
    }

#define SWAP(bits, T, name)                                                     \
    bool __tsan_atomic##bits##_compare_exchange_##name(T* at, T* old, T value, int, int) { \
        check_atomic(at, sizeof(T), READ | WRITE, PLACE);                       \
        return __atomic_compare_exchange_n(at, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }

#define ATOMICS(bits, T)                                                        \
    T __tsan_atomic##bits##_load(T* at, int) {                                  \
        check_atomic(at, sizeof(T), READ, PLACE);                               \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                           \
    }                                                                           \
    void __tsan_atomic##bits##_store(T* at, T value, int) {                     \
        check_atomic(at, sizeof(T), WRITE, PLACE);                              \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                          \
    }                                                                           \
    CHANGE(bits, T, exchange, exchange_n)                                       \
    CHANGE(bits, T, fetch_add, fetch_add)                                       \
    CHANGE(bits, T, fetch_sub, fetch_sub)                                       \
    CHANGE(bits, T, fetch_and, fetch_and)                                       \
    CHANGE(bits, T, fetch_or, fetch_or)                                         \
    CHANGE(bits, T, fetch_xor, fetch_xor)                                       \
    SWAP(bits, T, strong)                                                       \
    SWAP(bits, T, weak)

// The C library's functions that write through a pointer. src/compile/checked.rs lists them too.
#define WRITES(at) check_any(at, sizeof *at, WRITE, PLACE)
#define MATHS(T, f)                                                             \
    void __real_sincos##f(T, T*, T*);                                           \
    T __real_frexp##f(T, int*), __real_modf##f(T, T*), __real_remquo##f(T, T, int*); \
    void __wrap_sincos##f(T x, T* s, T* c) { WRITES(s), WRITES(c), __real_sincos##f(x, s, c); } \
    T __wrap_frexp##f(T x, int* e) { return WRITES(e), __real_frexp##f(x, e); } \
    T __wrap_modf##f(T x, T* whole) { return WRITES(whole), __real_modf##f(x, whole); } \
    T __wrap_remquo##f(T x, T y, int* q) { return WRITES(q), __real_remquo##f(x, y, q); }

extern "C" {
PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)
ATOMICS(8, unsigned char) ATOMICS(16, unsigned short) ATOMICS(32, unsigned) ATOMICS(64, u64)
MATHS(float, f) MATHS(double, )

// It takes the place of `__tls_get_addr`, which is slow for all but the library loaded last.
char* __se_thread_local(const u64* module_and_offset) { return state->locals + module_and_offset[1]; }

void __tsan_init() {}
void __tsan_read_range(void* at, u64 len) { check_any(at, len, READ | PADDED, PLACE); }
void __tsan_write_range(void* at, u64 len) { check_any(at, len, WRITE, PLACE); }
void __tsan_vptr_update(void* at, void*) { check_any(at, sizeof at, WRITE, PLACE); }

void __tsan_atomic_signal_fence(int) { note_fence(); }
void __tsan_atomic_thread_fence(int) {
    note_fence();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __ubsan_handle_type_mismatch_v1_abort(const Mismatch* data, u64 address) {
    const unsigned use = data->kind == 0 ? READ : data->kind == 1 ? WRITE : 0;
    stop(MISALIGNED, address, 1ull << data->log_alignment, use, PLACE);
}

void __ubsan_handle_shift_out_of_bounds(const Operation* shift, u64, u64 count) {
    const unsigned spare = shift->bits(1) < 64 && shift->types[1][1] & 1 ? 64 - shift->bits(1) : 0;
    if (shift->is_users()) stop(SHIFT, (long long)(count << spare) >> spare, shift->bits(0), 0, PLACE);
}

#define UNDEFINED(name, problem)                                                \
    void __ubsan_handle_##name(const Operation* operation) {                    \
        if (operation->is_users()) stop(problem, 0, 0, 0, PLACE);               \
    }
UNDEFINED(add_overflow, OVERFLOW) UNDEFINED(sub_overflow, OVERFLOW) UNDEFINED(mul_overflow, OVERFLOW)
UNDEFINED(negate_overflow, OVERFLOW) UNDEFINED(float_cast_overflow, CONVERSION)
// The least integer divided by -1 gives what it gives on a GPU, through undefined.h.
void __ubsan_handle_divrem_overflow() {}

void* __wrap_memmove(void* to, const void* from, u64 len) {
    check_any(from, len, READ | PADDED, PLACE);
    check_any(to, len, WRITE, PLACE);
    return __real_memmove(to, from, len);
}
void* __wrap_memcpy(void*, const void*, u64) __attribute__((alias("__wrap_memmove")));

void* __wrap_memset(void* to, int byte, u64 len) {
    check_any(to, len, WRITE, PLACE);
    return __real_memset(to, byte, len);
}

void* __wrap_malloc(u64 len) {
    void* block = __real_malloc(len);
    if (block && len) state->watch->note_heap(state->watch, (u64)block, len);
    return block;
}

void __wrap_free(void* block) {
    state->watch->note_heap(state->watch, (u64)block, 0);
    __real_free(block);
}
}
