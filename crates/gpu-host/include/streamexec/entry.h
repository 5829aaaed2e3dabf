// The entry point and the description that the rewriter has each kernel make of itself.
#pragma once

namespace __se {
// These numbers and `Record` mirror src/image/contents.rs.
template <class T> constexpr unsigned kind = __is_class(T) || __is_union(T) ? 3 : 1;
template <class T> constexpr unsigned kind<T*> = 0;
template <> constexpr unsigned kind<float> = 2;
template <> constexpr unsigned kind<double> = 2;

template <class T> constexpr bool is_reference = false;
template <class T> constexpr bool is_reference<T&> = true;
template <class T> constexpr bool is_reference<T&&> = true;

template <class Signature, unsigned count> struct Record {
    void (*entry)(Context*);
    Signature* kernel;
    unsigned max_threads;
    unsigned params;
    unsigned sizes[count + 1];
    // Each has the alignment above its low byte.
    unsigned kinds[count + 1];
};

// An argument, taken from where the arguments lie end to end with no padding.
template <class T> struct Argument {
    alignas(T) char bytes[sizeof(T)];
    __attribute__((always_inline)) explicit Argument(const char*& next) {
        __builtin_memcpy(bytes, next, sizeof(T));
        next += sizeof(T);
    }
    __attribute__((always_inline)) T& get() { return *(T*)bytes; }
};

// Clang knows less of a pointer that it has read as bytes, and then vectorises nothing.
template <class T> struct Argument<T*> {
    struct __attribute__((packed)) Unaligned { T* pointer; };
    T* pointer;
    __attribute__((always_inline)) explicit Argument(const char*& next) : pointer(((const Unaligned*)next)->pointer) {
        next += sizeof pointer;
    }
    __attribute__((always_inline)) T*& get() { return pointer; }
};

#ifndef __SE_CHECK
// If the thread that has just ended is a fiber, waits for the next block and returns true.
__SE_ALWAYS bool next_block() {
    if (!fiber) return false;
    const Context* const c = wait(EXIT, 0, 0, 0).context;
    set_block(c->first_block[0], c->first_block[1], c->first_block[2]);
    strides = 0;
    return true;
}

// The same loop as in `Kernel::Run`, with a real call for each thread.
__attribute__((noinline, cold)) static inline void run_calls(Context* c, void (*thread)(const char*)) {
    for (unsigned b = c->first_block[0]; b < c->end_block_x; b++) {
        set_block(b, c->first_block[1], c->first_block[2]);
        for (unsigned z = c->first_thread[2]; z < c->end_thread[2]; z++) {
            for (unsigned y = c->first_thread[1]; y < c->end_thread[1]; y++) {
                for (unsigned x = c->first_thread[0]; x < c->end_thread[0]; x++) {
                    start_thread(x, y, z, b * c->block[0] + x, b * c->block[0] + x);
                    set_current(c, nullptr);
                    do thread(c->args);
                    while (next_block());
                }
            }
        }
    }
}
#endif

template <class Signature, Signature* kernel> struct Kernel;

template <class... P, void (*kernel)(P...)> struct Kernel<void(P...), kernel> {
    static_assert(!(is_reference<P> || ...), "a kernel cannot take a reference");

#ifdef __SE_CHECK
    struct Call {
        __attribute__((always_inline)) Call(Argument<P>... args) { kernel(args.get()...); }
    };

    // The kernel is not inlined here, so nothing that one thread does is merged with the next's.
    __attribute__((flatten, no_sanitize("thread", "alignment")))
    static void thread(__attribute__((unused)) const char* next) { Call{Argument<P>(next)...}; }

    static void entry(Context* c) { run_threads(c, thread); }
#else
    struct Call {
        __attribute__((always_inline)) Call(Argument<P>... args) {
            void (*volatile never_inlined)(P...) = kernel;
            never_inlined(args.get()...);
        }
    };

    static void thread(__attribute__((unused)) const char* next) { Call{Argument<P>(next)...}; }

    // Runs the threads that the context names, as a plain loop. A thread that has to wait becomes a
    // fiber and never comes back to that loop: it goes on as the same thread of each later block.
    struct Run {
        __attribute__((always_inline)) Run(Context* c, Argument<P>... args) {
            const unsigned width = c->block[0], end = c->end_block_x;
            if (__builtin_expect((u64)end * width > 0x7ffff000 || is_lockstep(c), 0)) {
                run_calls(c, thread);
                return;
            }
            // GCC vectorises only where it sees that an index cannot wrap, so the loop's are signed.
            // It also has to be the loop's own variable that `if (i < n)` tests: then the loop is cut
            // in two at `n`, and the test is gone from both parts.
            const int first_x = c->first_thread[0] & 1023, end_x = c->end_thread[0] & 2047;
            const unsigned first_y = c->first_thread[1], end_y = c->end_thread[1];
            const unsigned first_z = c->first_thread[2], end_z = c->end_thread[2];
            const unsigned block_y = c->first_block[1], block_z = c->first_block[2];
            if (first_x >= end_x || first_y >= end_y || first_z >= end_z) __builtin_unreachable();
            for (unsigned b = c->first_block[0]; b < end; b++) {
                const int base = b * width & 0x7fffffff;
                set_block(b, block_y, block_z);
                for (unsigned z = first_z; z < end_z; z++) {
                    for (unsigned y = first_y; y < end_y; y++) {
                        unsigned twin = base + first_x;
                        for (int x = first_x, global = base + first_x; global < base + end_x; x++, global++, twin++) {
                            start_thread(x, y, z, global, twin);
                            do kernel(args.get()...);
                            while (next_block());
                        }
                    }
                }
            }
        }
    };

    __attribute__((flatten)) static void entry(Context* c) {
        __attribute__((unused)) const char* next = c->args;
        // Braces evaluate from left to right, which a call's parentheses need not.
        Run{c, Argument<P>(next)...};
    }
#endif

    template <class... Rest>
    static constexpr Record<void(P...), sizeof...(P)> record(long long max_threads = 0, Rest...) {
        return {entry, kernel, (unsigned)max_threads, sizeof...(P), {sizeof(P)...}, {(kind<P> | (unsigned)alignof(P) << 8)...}};
    }
};

// Picks the one function that a name such as `scale<float>` stands for.
template <class... P> constexpr auto instance(void (*kernel)(P...)) { return kernel; }
}
