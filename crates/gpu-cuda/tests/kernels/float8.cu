#include <cuda_fp8.h>

template <class T> __global__ void round_trip(float* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = float(T(x[i]));
}
