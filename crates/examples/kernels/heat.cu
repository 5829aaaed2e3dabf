// One step of heat flow on a band of rows, which has a halo row above and below. The first and last
// columns stay as they are. `change` gets the bits of the largest change, which order as it does.
__global__ void flow(float* next, const float* now, unsigned* change, int width, int rows) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x, x = cell % width, at = cell + width;
    if (cell >= width * rows || x == 0 || x == width - 1) return;
    float around = (now[at - 1] + now[at + 1]) + (now[at - width] + now[at + width]);
    // Both factors are powers of two, so every device rounds alike.
    next[at] = now[at] * 0.5f + around * 0.125f;
    if (change) atomicMax(change, __float_as_uint(fabsf(next[at] - now[at])));
}
