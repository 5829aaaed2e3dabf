// What a kernel and the scheduler share. It mirrors src/run/context.rs.
#pragma once

namespace __se {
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
};

enum Request : unsigned { BARRIER = 1, GRID_BARRIER, MASKED, CONVERGED, SLEEP, FAIL };

struct Failure {
    const char* what;
    const char* file;
};
}
