// What a kernel and the scheduler share. It mirrors src/run/context.rs, which explains each field.
#pragma once

namespace __se {
struct Fiber {
    void *stack, *code;
    Fiber* next;
    unsigned short x, y, z, rank;
};

struct WarpOutcome {
    u64 values[32];
    unsigned groups[32];
    unsigned votes;
};

struct Context {
    unsigned grid[3];
    unsigned block[3];
    unsigned first_block[3];
    unsigned end_block_x;
    unsigned first_thread[3];
    unsigned barrier_votes;
    const char* args;
    void* dynamic_shared;
    void (*suspend)(Context*, unsigned request, unsigned block_x, u64 value, u64 mask_and_line);
    WarpOutcome warps[32];
    unsigned end_thread[3];
    unsigned is_lockstep;
    Fiber* (*become_fiber)(Context*, unsigned rank, unsigned block_x);
    Fiber* current;
};

// It is aligned to the size of `fibers`, so a fiber's address gives both its block and its rank.
struct Block {
    Fiber fibers[1024];
    unsigned requests[1024];
    unsigned masks[1024];
    u64 values[1024];
    u64 has_requests;
    Context context;
};

enum Request : unsigned {
    PLAIN_BARRIER, BARRIER, GRID_BARRIER, MASKED, CONVERGED, SLEEP, FAIL, WHOLE_WARP, LOCKSTEP, YIELD, EXIT
};

// Adds to a thread's count of polls, and returns whether it is time to let the others run.
static inline __attribute__((always_inline)) bool count_up(unsigned& polls, unsigned weight) {
    const unsigned sum = polls + weight;
    polls = sum % 65536;
    return sum >= 65536;
}

struct Failure {
    const char* what;
    const char* file;
};
}
