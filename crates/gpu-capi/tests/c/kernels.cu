extern "C" __global__ void add(int* x, int value) {
    x[blockIdx.x * blockDim.x + threadIdx.x] += value;
}

#ifdef COUNTER
// Loading the module again would set it back.
__device__ int launches;

extern "C" __global__ void count(int* x) { *x = ++launches; }
#endif
