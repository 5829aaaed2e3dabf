// Each thread counts its own visit, in the place that its six indices name.
__global__ void visit(unsigned* visits) {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    atomicAdd(&visits[block * blockDim.x * blockDim.y * blockDim.z + thread], 1u);
}

__global__ void __launch_bounds__(64) bounded(unsigned* visits) { visits[threadIdx.x] = 1; }

// Passes a byte through the ends of both kinds of shared memory, from one thread to another.
__global__ void relay(unsigned* out, unsigned last) {
    __shared__ unsigned char fixed[1024];
    extern __shared__ unsigned char dynamic[];
    if (threadIdx.x == 0) fixed[last % 1024] = 1, dynamic[0] = 2, dynamic[last] = 4;
    __syncthreads();
    if (threadIdx.x == 1) *out = fixed[last % 1024] + dynamic[0] + dynamic[last];
}

__global__ void width(unsigned* out) { *out = warpSize; }
