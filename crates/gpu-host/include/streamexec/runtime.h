// The built-in variables, barriers and faults: everything that talks to the scheduler.
#pragma once

#include "context.h"

#ifdef __SE_CHECK
// check/threads.h has these. To a thread they are constant, and reading a constant calls no hook.
// Nothing with a constructor counts as constant, so the sizes are of a type that converts to `dim3`.
#pragma GCC visibility push(hidden)
extern const __thread uint3 threadIdx, blockIdx, blockDim, gridDim;
namespace __se {
extern __thread Context* const context;
unsigned suspend(Request request, u64 value, unsigned mask, unsigned line);
void run_threads(Context* context, void (*thread)(const char* args));
}
#pragma GCC visibility pop
#else
// Each is static and its address is never taken, so the compiler knows that no pointer reaches it
// and keeps it in a register through the loop over a block's threads.
static __thread uint3 threadIdx;
static __thread uint3 blockIdx;
static __thread dim3 blockDim{0, 0, 0};
static __thread dim3 gridDim{0, 0, 0};
namespace __se {
static __thread Context* context;
// Whether the running thread was ever suspended. If so, the threads after it have other fibers.
static __thread bool resumed;
}
#endif
static constexpr int warpSize = 32;

namespace __se {
static inline unsigned thread_rank() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

#ifndef __SE_CHECK
// Lets other threads of the block run until the request is met. Gives the caller's rank.
static inline __attribute__((always_inline)) unsigned
suspend(Request request, u64 value, unsigned mask, unsigned line) {
    const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, rank = thread_rank();
    context->suspend(context, request | rank << 8, blockIdx.x, value, mask | (u64)line << 32);
    threadIdx.x = x;
    threadIdx.y = y;
    threadIdx.z = z;
    resumed = true;
    return rank;
}
#endif

__attribute__((noreturn, cold)) static inline void
fail(const char* what, const char* file, unsigned line) {
    const Failure failure = {what, file};
    suspend(FAIL, (u64)&failure, 0, line);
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
extern "C" __attribute__((visibility("default"))) const unsigned streamexec_host_image[2] = {1, __SE_TARGET};

#ifndef __SE_CHECK
// Readies this system thread for a launch.
extern "C" __attribute__((visibility("default"))) void streamexec_attach(__se::Context* context) {
    __se::context = context;
    gridDim.x = context->grid[0];
    gridDim.y = context->grid[1];
    gridDim.z = context->grid[2];
    blockDim.x = context->block[0];
    blockDim.y = context->block[1];
    blockDim.z = context->block[2];
}
#endif

// The compiler calls this in place of a division that would end the process with SIGFPE.
extern "C" __attribute__((used, cold, no_sanitize("thread", "alignment"))) void
__ubsan_handle_divrem_overflow_abort(void* data, void*, void*) {
    const __se::Location* at = (const __se::Location*)data;
    __se::fail("integer division by zero", at->file, at->line);
}

#define __SE_LINE unsigned __line = __builtin_LINE()

static inline void __syncthreads(__SE_LINE) { __se::suspend(__se::BARRIER, 0, 0, __line); }

static inline int __syncthreads_count(int predicate, __SE_LINE) {
    __se::suspend(__se::BARRIER, predicate != 0, 0, __line);
    return __se::context->barrier_votes;
}

static inline int __syncthreads_and(int predicate, __SE_LINE) {
    return __syncthreads_count(!predicate, __line) == 0;
}

static inline int __syncthreads_or(int predicate, __SE_LINE) {
    return __syncthreads_count(predicate, __line) != 0;
}

static inline void __nanosleep(unsigned) { __se::suspend(__se::SLEEP, 0, 0, 0); }

// A block's threads share one system thread, so only the compiler has to be held back.
static inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

__attribute__((noreturn)) static inline void __trap(const char* file = __builtin_FILE(), __SE_LINE) {
    __se::fail("trap", file, __line);
}
#define __brkpt() __trap()
#define __builtin_trap() __trap()

extern "C" {
int printf(const char*, ...);
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}
