// CUDA's cooperative groups, whose tiles and coalesced groups lie within 32 lanes on any wave.
#pragma once
#include <streamexec/lanes.h>

// hipRTC has taken the name for its own, which have no scans.
#define cooperative_groups __se_cooperative_groups

namespace __streamexec {
template <class = void> __SE_DEVICE bool is_cooperative() { return __ockl_grid_is_valid(); }
__SE_DEVICE void sync_grid(Caller) {
    if (!is_cooperative()) __trap();
    __ockl_grid_sync();
}
}

#include <streamexec/groups.h>
