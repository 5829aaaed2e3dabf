// What HIP's main header has beyond what hipRTC declares itself.
#pragma once

// The source is written for HIP, so it must be compiled again, for whole waves.
#ifdef __SE_WARPS_OF_32
#include <__se_width_asked>
#endif

#include <streamexec/hip_indices.h>
#include <streamexec/runtime.h>
