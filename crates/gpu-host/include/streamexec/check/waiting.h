// What ../waiting.h has, for a checked kernel. threads.h defines these, apart from the kernel.
#pragma once

// To a thread they are constant, and reading a constant calls no hook. Nothing with a constructor
// counts as constant, so the sizes are of a type that converts to `dim3`.
#pragma GCC visibility push(hidden)
extern const __thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace __se {
extern __thread Context* const context;
unsigned suspend(Request request, u64 value, unsigned mask, unsigned line);
bool count_poll(unsigned weight);
void check_source_lane(unsigned lane, unsigned allowed, unsigned mask);
void run_threads(Context* context, void (*thread)(const char* args));
}
#pragma GCC visibility pop

namespace __se {
__SE_ALWAYS unsigned thread_rank() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__SE_ALWAYS Resumed wait(Request request, u64 value, unsigned mask, unsigned line) {
    const unsigned rank = suspend(request == PLAIN_BARRIER ? BARRIER : request, value, mask, line);
    return {context, rank};
}

__SE_ALWAYS void sleep() { suspend(SLEEP, 0, 0, 0); }
}
