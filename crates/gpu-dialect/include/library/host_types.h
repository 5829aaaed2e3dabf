// The runtime's plain types, which structs share between a launcher and its kernel.
#pragma once
#include <cuda_runtime.h>

// NVRTC declares them itself.
#if defined(__STREAMEXEC_HOST__) || defined(__HIPCC_RTC__)
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef enum cudaError { cudaSuccess } cudaError_t;
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
#endif
