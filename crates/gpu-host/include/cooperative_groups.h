// The CPU's part of cooperative groups.
#pragma once
#pragma GCC system_header
#include <streamexec/lanes.h>

namespace __streamexec {
// The scheduler refuses the barrier in a launch that is not cooperative.
inline void sync_grid(Caller __caller) { __se::suspend(__se::GRID_BARRIER, 0, 0, __caller.line); }

template <class _Tp = void> bool is_cooperative() {
    static_assert(!__se::same<_Tp, _Tp>, "a kernel on the CPU cannot ask whether its launch is cooperative");
    return false;
}
}

#include <streamexec/groups.h>
