// The built-in variables, and how a thread waits for the other threads of its block.
#pragma once

#include "switch.h"

// The indices are kept twice. These structs serve a source that uses one whole. Usually none does,
// and then the compiler drops them with all their stores.
__SE_LOCAL uint3 threadIdx;
__SE_LOCAL uint3 blockIdx;
__SE_LOCAL dim3 blockDim{0, 0, 0};
__SE_LOCAL dim3 gridDim{0, 0, 0};

namespace __se {
// src/compile/rewrite/indices.rs turns `blockIdx.x` into `__se::blockIdx_x`, and so on. Each of
// these is static and its address is never taken, so the compiler knows that no pointer reaches it,
// and keeps it in a register through the loop over a block's threads. GCC loses that knowledge of a
// struct as soon as it has merged two stores to it, anywhere in the file.
__SE_LOCAL unsigned blockIdx_x, blockIdx_y, blockIdx_z;
__SE_LOCAL unsigned blockDim_x, blockDim_y, blockDim_z;
__SE_LOCAL unsigned gridDim_x, gridDim_y, gridDim_z;

// The running thread's fiber, which holds its index. It is null until the thread first has to wait,
// and until then the index is the loop's.
__SE_LOCAL Fiber* fiber;
__SE_LOCAL int loop_x, loop_y, loop_z, loop_global_x;
// The same as `loop_global_x`. GCC cuts a loop in two only at a test of a counter of the test's type.
__SE_LOCAL unsigned loop_unsigned_x;

__SE_LOCAL Context* context;
// What the running thread has done since it last let the others run.
__SE_LOCAL unsigned polls, strides;

__SE_ALWAYS unsigned threadIdx_x() { return fiber ? fiber->x : loop_x; }
__SE_ALWAYS unsigned threadIdx_y() { return fiber ? fiber->y : loop_y; }
__SE_ALWAYS unsigned threadIdx_z() { return fiber ? fiber->z : loop_z; }
__SE_ALWAYS unsigned loop_rank() { return loop_x + blockDim_x * (loop_y + blockDim_y * loop_z); }
__SE_ALWAYS unsigned thread_rank() { return fiber ? fiber->rank : loop_rank(); }

// `blockIdx.x * blockDim.x + threadIdx.x`, which the rewriter replaces as a whole.
__SE_ALWAYS unsigned global_x() { return fiber ? blockIdx_x * blockDim_x + fiber->x : loop_global_x; }
__SE_ALWAYS unsigned unsigned_global_x() { return fiber ? blockIdx_x * blockDim_x + fiber->x : loop_unsigned_x; }

__SE_ALWAYS void set_block(unsigned x, unsigned y, unsigned z) {
    ::blockIdx.x = blockIdx_x = x;
    ::blockIdx.y = blockIdx_y = y;
    ::blockIdx.z = blockIdx_z = z;
}

__SE_ALWAYS void start_thread(int x, int y, int z, int global_x, unsigned unsigned_x) {
    fiber = nullptr;
    polls = strides = 0;
    loop_global_x = global_x, loop_unsigned_x = unsigned_x;
    ::threadIdx.x = loop_x = x;
    ::threadIdx.y = loop_y = y;
    ::threadIdx.z = loop_z = z;
}

#ifdef __SE_LOCKSTEP
// The hooks in lockstep.h are called where the compiler expects no switch, so it may not have stored
// `fiber` yet. They use this copy.
__SE_ALWAYS void set_current(Context* c, Fiber* self) { store_opaquely(&c->current, self); }
__SE_ALWAYS bool is_lockstep(const Context* c) { return c->is_lockstep; }
#else
__SE_ALWAYS void set_current(Context*, Fiber*) {}
__SE_ALWAYS bool is_lockstep(const Context*) { return false; }
#endif

__SE_ALWAYS Block* block_of(Fiber* self) { return (Block*)((u64)self & -sizeof(Block::fibers)); }

__attribute__((noinline, cold)) static inline Fiber* become_fiber() {
    return context->become_fiber(context, loop_rank(), blockIdx_x);
}

// Lets the block's other threads run until the request is met.
__SE_ALWAYS Resumed wait(Request request, u64 value, unsigned mask, unsigned line) {
    Fiber* self = fiber;
    if (__builtin_expect(!self, 0)) self = become_fiber();
    if (request != PLAIN_BARRIER) {
        Block* const block = block_of(self);
        const u64 rank = self->rank;
        block->has_requests = 1;
        block->requests[rank] = request | line << 8;
        if (request != SLEEP && request != YIELD && request != EXIT) block->values[rank] = value;
        if (request == MASKED || request == LOCKSTEP) block->masks[rank] = mask;
    }
    self = switch_to_next(self);
    if (!self) __builtin_unreachable();
    Context* const c = &block_of(self)->context;
    set_current(c, self);
    fiber = self;
    ::threadIdx.x = self->x;
    ::threadIdx.y = self->y;
    ::threadIdx.z = self->z;
    return {c, self->rank};
}

__SE_ALWAYS void suspend(Request request, u64 value, unsigned mask, unsigned line) {
    wait(request, value, mask, line);
}

__attribute__((noinline)) static inline void sleep() { wait(SLEEP, 0, 0, 0); }
__SE_ALWAYS bool count_poll(unsigned weight) { return count_up(polls, weight); }

// src/compile/rewrite/stride.rs has each turn of a grid-stride loop end with this. A few turns at a
// time use few enough cache lines, even if all fall in one set.
__SE_ALWAYS void strided() {
    if (++strides < 4) return;
    wait(YIELD, 0, 0, 0);
    strides = 0;
}

__SE_ALWAYS void check_source_lane(unsigned, unsigned, unsigned) {}
}

// Readies this system thread for a launch.
__SE_EXPORT void streamexec_attach(__se::Context* c) {
    __se::context = c;
    ::gridDim.x = __se::gridDim_x = c->grid[0];
    ::gridDim.y = __se::gridDim_y = c->grid[1];
    ::gridDim.z = __se::gridDim_z = c->grid[2];
    ::blockDim.x = __se::blockDim_x = c->block[0];
    ::blockDim.y = __se::blockDim_y = c->block[1];
    ::blockDim.z = __se::blockDim_z = c->block[2];
}
