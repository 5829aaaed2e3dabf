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
    // Runs a row of blocks, until a thread that had to wait for others has ended.
    struct Run {
        __attribute__((always_inline)) Run(Context* c, Argument<P>... args) {
            const unsigned width = blockDim.x, height = blockDim.y, depth = blockDim.z;
            unsigned x = c->first_thread[0], y = c->first_thread[1], z = c->first_thread[2];
            if (width > 1024 || x > 1024) __builtin_unreachable();
            resumed = false;
            blockIdx.y = c->first_block[1];
            blockIdx.z = c->first_block[2];
            for (unsigned b = c->first_block[0], end = c->end_block_x; b < end; b++, z = 0) {
                blockIdx.x = b;
                for (; z < depth; z++, y = 0) {
                    threadIdx.z = z;
                    for (; y < height; y++, x = 0) {
                        threadIdx.y = y;
                        // GCC vectorises only where it sees that the usual index cannot wrap.
                        if (__builtin_expect(b * width < 0x7ffff000u, 1)) {
                            if (x > 1024) __builtin_unreachable();
                            for (; x < width; x++) {
                                threadIdx.x = x;
                                kernel(args.get()...);
                                if (resumed) return;
                            }
                        } else {
                            void (*volatile never_inlined)(P...) = kernel;
                            for (; x < width; x++) {
                                threadIdx.x = x;
                                never_inlined(args.get()...);
                                if (resumed) return;
                            }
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
