#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__global__ void warp_sum(float* x, const __half* h, const __hip_bfloat16* b) {
    HIP_DYNAMIC_SHARED(float, sums)
    float sum = __half2float(h[hipThreadIdx_x]) + __bfloat162float(b[hipBlockIdx_x]);
    for (int by = warpSize / 2; by > 0; by /= 2) sum += __shfl_down(sum, by);
    if (__any(sum > 0) && __lane_id() == 0) x[0] = sums[0] = sum + __popcll(__ballot(1));
}
