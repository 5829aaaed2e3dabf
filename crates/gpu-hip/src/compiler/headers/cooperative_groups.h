// CUDA's cooperative groups, whose tiles and coalesced groups lie within 32 lanes on any wave.
#pragma once

// hipRTC has taken the name for its own, which have no scans.
#define cooperative_groups __se_cooperative_groups

namespace __streamexec {
typedef Own32 GroupMask;
__device__ __forceinline__ void sync_block() { __syncthreads(); }
__device__ __forceinline__ unsigned active_lanes() { return __ballot_sync(Own32{~0u}, 1); }
__device__ __forceinline__ bool is_cooperative() { return __ockl_grid_is_valid(); }
__device__ __forceinline__ void sync_grid() { __ockl_grid_sync(); }

__device__ __forceinline__ unsigned lane_of_rank(unsigned lanes, unsigned rank) {
    while (rank--) lanes &= lanes - 1;
    return __builtin_ctz(lanes);
}
}

#include <streamexec/groups.h>
