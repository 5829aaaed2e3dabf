// What the checks keep for one system thread.
#pragma once

namespace __se {
typedef unsigned long long u64;
}

#include "../context.h"

namespace __se {
// The declarations up to `Watch` mirror src/check/abi.rs.
enum Use : unsigned { READ = 1, WRITE = 2, ATOMIC = 4, PADDED = 8 };

// Memory that the kernel may touch.
struct Region {
    u64 start, len;
    // A byte for each of its own, which is zero until that is written. Null if all are.
    unsigned char* written;
    // For shared memory, one more than the index of its first word's cell.
    unsigned cells;
    unsigned is_writable;
};

enum Problem : unsigned { STRAY, MISALIGNED, UNWRITTEN, RACE, DIVERGENCE, OUTSIDE_MASK, ABSENT_LANE, SHIFT, OVERFLOW, CONVERSION };

struct Event {
    u64 place;
    unsigned use;
    unsigned thread[3];
};

struct Fault {
    Problem problem;
    unsigned block[3];
    // For a misaligned access, `len` is the alignment. For a warp operation they are a lane and the
    // mask, and for a shift its count and the width of its type.
    u64 address, len;
    Event event, earlier;
};

struct Watch {
    const Region* regions;
    u64 region_count;
    u64 shared_words;
    // Where `threadIdx` is among the module's thread-locals.
    u64 anchor;
    // Zeros at first, and then what the last launch left: a `State`, and five cells for each word.
    void* scratch;
    bool (*find)(const Watch*, u64 address, u64 len, Region* found);
    bool (*is_same_place)(const Watch*, u64, u64);
    // A length of zero tells of a `free`.
    void (*note_heap)(const Watch*, u64 address, u64 len);
    void (*report)(const Watch*, const Fault*);
};

// A time, above a thread's rank, above a bit that is set for an atomic access. Time only goes up,
// so what earlier blocks and launches left behind is simply old.
typedef u64 Stamp;
constexpr Stamp TICK = 2048;

// The latest accesses to a word of shared memory, or to a byte.
struct alignas(64) Cell {
    Stamp writes[2], reads[2];
    // The low halves of their addresses in the code.
    unsigned write_places[2], read_places[2];
    // When the word was first used in parts. For the rest of the block, its bytes' cells count.
    Stamp split;
};

// The addresses at which one kind of access needs nothing but its bounds checked.
struct Window {
    u64 start, count;
};

constexpr unsigned SITES = 256, WINDOWS = 128;

struct State {
    Stamp now, clock, block_start, last_barrier;
    unsigned rank, polls;
    u64 stack_top;
    const Watch* watch;
    Cell* cells;
    char* locals;
    // The region that each place in the code used last.
    Region sites[SITES];
    // The same, for reads and for writes of 1, 2, 4, 8 and 16 bytes.
    Window windows[10 * WINDOWS];

    // The barrier that threads are gathering at.
    struct {
        u64 place, copy, number;
        unsigned rank;
    } barrier;
    // When all of each warp last met, and the lanes that have yet to wake from a meeting.
    Stamp warp_met[32];
    unsigned waking[32];
    // Each thread's latest fences, the newest first, and its last atomic operation.
    Stamp released[1024][16], acquired[1024];
    // For each thread, the time up to which it comes after each lane of its warp.
    Stamp seen[1024][32];
};

constexpr u64 STATE_BYTES = 448 << 10;
static_assert(sizeof(State) + 64 <= STATE_BYTES && sizeof(Cell) == 64, "src/check/abi.rs differs");

// Looking up a thread-local of a shared library would cost more than a check does. The kernel is
// compiled to leave this register alone, and a switch of stacks keeps it.
#ifdef __x86_64__
register State* state asm("r15");
#else
register State* state asm("x28");
#endif

#define PLACE ((u64)__builtin_return_address(0))
#define HOT static inline __attribute__((always_inline))

HOT Stamp tick() {
    state->clock += TICK;
    state->now = state->clock | state->rank << 1;
    return state->clock;
}

HOT unsigned rank_of(Stamp stamp) { return stamp >> 1 & 1023; }

// Reports a fault of the running thread, and leaves the kernel.
__attribute__((noreturn, cold, noinline)) static void
stop(Problem problem, u64 address, u64 len, unsigned use, u64 place, unsigned earlier_use = 0,
     u64 earlier_place = 0, unsigned earlier_rank = 0);
}
