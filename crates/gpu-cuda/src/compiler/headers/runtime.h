// What nvcc gives every source, beyond what NVRTC declares itself.
#pragma once
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif

// Under nvcc size_t and uint64_t are one type, so sources mix them freely.
#define __SE_MIXED(name, sign)                                                                    \
    __device__ inline sign long long name(sign long a, sign long long b) {                        \
        return name((sign long long)a, b);                                                        \
    }                                                                                             \
    __device__ inline sign long long name(sign long long a, sign long b) { return name(b, a); }
__SE_MIXED(min, signed) __SE_MIXED(min, unsigned) __SE_MIXED(max, signed) __SE_MIXED(max, unsigned)
#undef __SE_MIXED

// Templates, so that the toolkit's own win where a source includes them.
#if __CUDA_ARCH__ >= 900
template <class = void> __device__ inline void cudaGridDependencySynchronize() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}
template <class = void> __device__ inline void cudaTriggerProgrammaticLaunchCompletion() {
    asm volatile("griddepcontrol.launch_dependents;");
}
#endif
