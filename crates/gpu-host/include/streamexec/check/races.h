// Finds races on shared memory: two threads use a byte, one writes, and nothing orders them.
#pragma once

#include "state.h"

namespace __se {
// Whether an access since the last barrier comes before what the running thread does now.
HOT bool is_ordered(Stamp earlier) {
    const unsigned rank = rank_of(earlier), own = state->rank;
    if (rank == own) return true;
    if (rank / 32 == own / 32 &&
        (earlier < state->warp_met[own / 32] || earlier < state->seen[own][rank % 32]))
        return true;
    // A fence there and then an atomic operation here is how a lock or a flag is handed over.
    const Stamp acquired = state->acquired[own];
    if (acquired < earlier) return false;
    for (const Stamp fence : state->released[rank])
        if (fence < acquired) return earlier < fence;
    // That thread has run so far ahead that its fence is forgotten.
    return true;
}

static void note_fence() {
    Stamp next = tick();
    for (Stamp& fence : state->released[state->rank]) {
        const Stamp older = fence;
        fence = next;
        next = older;
    }
}

struct Access {
    u64 address, len, place;
    unsigned use;
};

__attribute__((noinline)) static void
compare(const Stamp* stamps, const unsigned* places, unsigned their_use, const Access& access) {
    for (unsigned i = 0; i < 2; i++) {
        const bool is_atomic = stamps[i] & 1;
        if (stamps[i] < state->last_barrier || (is_atomic && access.use & ATOMIC) || is_ordered(stamps[i]))
            continue;
        stop(RACE, access.address, access.len, access.use, access.place,
             their_use | (is_atomic ? ATOMIC : 0), access.place + int(places[i] - (unsigned)access.place),
             rank_of(stamps[i]));
    }
}

HOT void note(Cell& cell, u64 address, u64 len, unsigned use, u64 place) {
    const Stamp barrier = state->last_barrier;
    if (cell.writes[0] >= barrier) compare(cell.writes, cell.write_places, WRITE, {address, len, place, use});
    if (use & WRITE && cell.reads[0] >= barrier)
        compare(cell.reads, cell.read_places, READ, {address, len, place, use});
    // The first slot keeps the earliest access that is still unordered, and the second the latest.
    Stamp* stamps = use & WRITE ? cell.writes : cell.reads;
    const bool slot = stamps[0] >= barrier && !is_ordered(stamps[0]);
    stamps[slot] = state->now | (use & ATOMIC ? 1 : 0);
    (use & WRITE ? cell.write_places : cell.read_places)[slot] = place;
}

__attribute__((noinline)) static void
note_any(const Region& region, u64 address, u64 len, unsigned use, u64 place) {
    for (u64 at = address - region.start, end = at + len; at < end;) {
        const u64 index = region.cells - 1 + at / 4;
        Cell *cell = state->cells + index, *bytes = state->cells + state->watch->shared_words + 4 * index;
        const bool is_split = cell->split >= state->block_start, is_whole = at % 4 == 0 && end - at >= 4;
        if (is_split || !is_whole) {
            if (!is_split) {
                for (unsigned i = 0; i < 4; i++) bytes[i] = *cell;
                cell->split = state->now;
            }
            cell = bytes + at % 4;
        }
        note(*cell, address, len, use, place);
        at += is_whole && !is_split ? 4 : 1;
    }
}

template <unsigned use>
__attribute__((noinline)) static void note_word(const Region& region, u64 address, u64 place) {
    Cell& cell = state->cells[region.cells - 1 + (address - region.start) / 4];
    if (address % 4 == 0 && cell.split < state->block_start)
        note(cell, address, 4, use, place);
    else
        note_any(region, address, 4, use, place);
}

// Orders what some lanes of the running thread's warp have done before all that they do next.
static void meet(unsigned lanes) {
    const unsigned warp = state->rank / 32;
    const Stamp time = tick();
    if (lanes == ~0u) {
        state->warp_met[warp] = time;
        return;
    }
    Stamp(*seen)[32] = state->seen + 32 * warp;
    for (unsigned lane = 0; lane < 32; lane++) {
        Stamp latest = lanes >> lane & 1 ? time : 0;
        for (unsigned rest = latest ? 0 : lanes; rest; rest &= rest - 1)
            if (seen[__builtin_ctz(rest)][lane] > latest) latest = seen[__builtin_ctz(rest)][lane];
        for (unsigned rest = lanes; rest; rest &= rest - 1) seen[__builtin_ctz(rest)][lane] = latest;
    }
}
}
