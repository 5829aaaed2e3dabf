// The built-in variables, barriers and faults: everything that talks to the scheduler.
#pragma once

#define __SE_ALWAYS static inline __attribute__((always_inline))

#include "context.h"

namespace __se {
// Where a thread is after it has waited.
struct Resumed {
    const Context* context;
    unsigned rank;
};
}

#ifdef __SE_CHECK
#include "check/waiting.h"
#else
#include "waiting.h"
#endif
#ifdef __SE_LOCKSTEP
#include "lockstep.h"
#endif

static constexpr int warpSize = 32;

namespace __se {
// A thread calls this each time that it looks at memory which another thread may be about to change.
// Every so often, the block's other threads get to run. A thread that changes the memory itself is
// rarely polling, so that counts for less.
__SE_ALWAYS void polled(bool is_unchanged = true) {
    if (__builtin_expect(count_poll(is_unchanged ? 1024 : 1), 0)) sleep();
}

__attribute__((noreturn, cold)) static inline void
fail(const char* what, const char* file, unsigned line) {
    const Failure failure = {what, file};
    context->suspend(context, FAIL | thread_rank() << 8, blockIdx.x, (u64)&failure, (u64)line << 32);
    __builtin_unreachable();
}

// What an `extern __shared__` array is bound to. A system thread always has the same memory.
struct DynamicShared {
    template <class T> operator T&() const { return *(T*)context->dynamic_shared; }
};

// What the rewriter puts in the place of an `asm` statement.
__attribute__((error("inline PTX cannot run on the host; `#ifdef __STREAMEXEC_HOST__` can choose other code")))
void inline_ptx();

struct Location {
    const char* file;
    unsigned line;
};
}

// The version of the image's format, as in src/image/contents.rs, and its instruction set.
__SE_EXPORT const unsigned streamexec_host_image[2] = {2, __SE_TARGET};

// The compiler calls this in place of a division that would end the process with SIGFPE.
extern "C" __attribute__((used, cold, no_sanitize("thread", "alignment"))) void
__ubsan_handle_divrem_overflow_abort(void* data, void*, void*) {
    const __se::Location* at = (const __se::Location*)data;
    __se::fail("integer division by zero", at->file, at->line);
}

// And this where a function that has to return a value ends without one.
extern "C" __attribute__((used, cold, no_sanitize("thread", "alignment"))) void __ubsan_handle_missing_return(void* data) {
    const __se::Location* at = (const __se::Location*)data;
    __se::fail("the function ends without returning a value", at->file, at->line);
}

#define __SE_LINE unsigned __line = __builtin_LINE()

__SE_ALWAYS void __syncthreads(__SE_LINE) { __se::wait(__se::PLAIN_BARRIER, 0, 0, __line); }

static inline int __syncthreads_count(int predicate, __SE_LINE) {
    return __se::wait(__se::BARRIER, predicate != 0, 0, __line).context->barrier_votes;
}

static inline int __syncthreads_and(int predicate, __SE_LINE) {
    return __syncthreads_count(!predicate, __line) == 0;
}

static inline int __syncthreads_or(int predicate, __SE_LINE) {
    return __syncthreads_count(predicate, __line) != 0;
}

static inline void __nanosleep(unsigned) { __se::sleep(); }

// A block's threads share one system thread, so only the compiler has to be held back.
static inline void __threadfence_block() { __se::polled(), __atomic_signal_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence() { __se::polled(), __atomic_thread_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence_system() { __threadfence(); }

__attribute__((noreturn)) static inline void __trap(const char* file = __builtin_FILE(), __SE_LINE) {
    __se::fail("trap", file, __line);
}
#define __brkpt() __trap()
#define __builtin_trap() __trap()

extern "C" {
#ifdef _WIN32
// Microsoft's older C library does not know `%zu`, and writes exponents in its own way.
int printf(const char*, ...) __asm__("__mingw_printf");
#else
int printf(const char*, ...);
#endif
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}
