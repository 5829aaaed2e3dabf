// What NVRTC declares and hipRTC does not.
#pragma once
#include <streamexec/intrinsics.h>
#include <streamexec/rounding.h>
#include <streamexec/warp.h>

// Code that asks for the width must be compiled again, for whole waves.
#ifdef __SE_HALF_WAVES
#define warpSize __se_width_asked
#endif

// Helpers are often written with no `__device__`, and here there is no host to run them on.
#pragma clang force_cuda_host_device begin
