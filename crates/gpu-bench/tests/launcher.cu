// A launcher as libraries write them, for nvcc to build: it takes a stream, and allocates its own scratch.
__global__ void reverse(int* to, const int* from) { to[threadIdx.x] = from[blockDim.x - 1 - threadIdx.x] + 1; }

extern "C" int add_two(int* x, int n, cudaStream_t stream) {
    int* scratch;
    cudaMallocAsync(&scratch, n * sizeof(int), stream);
    reverse<<<1, n, 0, stream>>>(scratch, x);
    reverse<<<1, n, 0, stream>>>(x, scratch);
    cudaFreeAsync(scratch, stream);
    return cudaGetLastError();
}
