// Runs a block's threads for a checked kernel, and follows them through barriers.
#pragma once

#include "races.h"

struct Index {
    unsigned x, y, z;
};

__thread Index threadIdx, blockIdx, blockDim, gridDim;

namespace __se {
__thread Context* context;
static __thread State* own_state;
// Whether the running thread was ever suspended. If so, the threads after it have other fibers.
static __thread bool resumed;

static Event event(u64 place, unsigned use, unsigned rank) {
    return {place, use, {rank % blockDim.x, rank / blockDim.x % blockDim.y, rank / blockDim.x / blockDim.y}};
}

static void stop(Problem problem, u64 address, u64 len, unsigned use, u64 place, unsigned earlier_use,
                 u64 earlier_place, unsigned earlier_rank) {
    const Fault fault = {problem, {blockIdx.x, blockIdx.y, blockIdx.z}, address, len,
                         event(place, use, state->rank), event(earlier_place, earlier_use, earlier_rank)};
    state->watch->report(state->watch, &fault);
    // Only the first failure is kept, so this one just ends the block.
    const Failure failure = {"", ""};
    context->suspend(context, FAIL | state->rank << 8, blockIdx.x, (u64)&failure, 0);
    __builtin_unreachable();
}

// Hides from the compiler where a thread-local is, so that it is looked up once.
template <class T> HOT T* pinned(T* at) {
    asm("" : "+r"(at));
    return at;
}

// Runs a row of blocks, until a thread that had to wait for others has ended.
void run_threads(Context* c, void (*thread)(const char*)) {
    State* const callers = state;
    state = own_state;
    state->stack_top = (u64)__builtin_frame_address(0);
    Index *const index = pinned(&threadIdx), *const block = pinned(&blockIdx);
    bool* const was_resumed = pinned(&resumed);
    const unsigned width = c->block[0], height = c->block[1], threads = width * height * c->block[2];
    unsigned x = c->first_thread[0], y = c->first_thread[1], z = c->first_thread[2];
    unsigned rank = x + width * (y + height * z);
    *was_resumed = false;
    for (unsigned b = c->first_block[0], end = c->end_block_x; b < end && !*was_resumed; b++) {
        *block = {b, c->first_block[1], c->first_block[2]};
        if (rank == 0) {
            state->block_start = state->last_barrier = tick();
            state->barrier.place = 0;
        }
        for (; rank < threads && !*was_resumed; rank++) {
            *index = {x, y, z};
            state->rank = rank;
            state->polls = 0;
            tick();
            thread(c->args);
            if (++x < width) continue;
            x = 0;
            if (++y == height) y = 0, z++;
        }
        rank = z = 0;
    }
    state = callers;
}

static void arrive(u64 place) {
    auto& barrier = state->barrier;
    if (!barrier.place) {
        barrier.place = barrier.copy = place;
        barrier.rank = state->rank;
    } else if (place != barrier.place && place != barrier.copy) {
        // The compiler may have made copies of one call.
        if (!state->watch->is_same_place(state->watch, place, barrier.place))
            stop(DIVERGENCE, 0, 0, 0, place, 0, barrier.place, barrier.rank);
        barrier.copy = place;
    }
}

bool count_poll(unsigned weight) { return count_up(state->polls, weight); }

void check_source_lane(unsigned lane, unsigned allowed, unsigned mask) {
    if (!(allowed >> lane & 1)) stop(ABSENT_LANE, lane, mask, 0, PLACE);
}

// Lets the block's other threads run until the request is met, and returns the caller's rank.
unsigned suspend(Request request, u64 value, unsigned mask, unsigned line) {
    const bool is_barrier = request == BARRIER || request == GRID_BARRIER;
    if (is_barrier) arrive(PLACE);
    if (request == MASKED && !(mask >> state->rank % 32 & 1)) stop(OUTSIDE_MASK, state->rank % 32, mask, 0, PLACE);
    Context* const c = context;
    Index* const index = pinned(&threadIdx);
    bool* const was_resumed = pinned(&resumed);
    const Index own = *index;
    const unsigned rank = state->rank;
    const u64 stack_top = state->stack_top, number = state->barrier.number;
    c->suspend(c, request | rank << 8, blockIdx.x, value, mask | (u64)line << 32);
    *index = own;
    *was_resumed = true;
    state->rank = rank;
    state->stack_top = stack_top;

    // The first thread to wake notes the meeting, while the others are still where they met.
    if (is_barrier && number == state->barrier.number) {
        state->barrier.number++;
        state->barrier.place = 0;
        state->last_barrier = tick();
    } else if (request == MASKED || request == CONVERGED) {
        unsigned& waking = state->waking[rank / 32];
        const unsigned group = c->warps[rank / 32].groups[rank % 32];
        if (!(waking >> rank % 32 & 1)) {
            waking |= group;
            meet(group | mask);
        }
        waking &= ~(1u << rank % 32);
    }
    tick();
    return rank;
}
}

#pragma GCC visibility push(default)

extern "C" void streamexec_attach(__se::Context* context) {
    __se::context = context;
    gridDim = {context->grid[0], context->grid[1], context->grid[2]};
    blockDim = {context->block[0], context->block[1], context->block[2]};
}

// Readies this system thread's checks, and gives where its thread-locals start.
extern "C" void* streamexec_begin_checks(const __se::Watch* watch) {
    using namespace __se;
    State* const own = own_state = (State*)(((u64)watch->scratch + 63) & -64);
    own->watch = watch;
    own->cells = (Cell*)((char*)own + STATE_BYTES - 64);
    own->locals = (char*)&threadIdx - watch->anchor;
    for (Region& site : own->sites) site.len = 0;
    for (Window& window : own->windows) window.count = 0;
    for (unsigned& lanes : own->waking) lanes = 0;
    return own->locals;
}

#pragma GCC visibility pop
