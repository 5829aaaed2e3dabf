// The kernels that the stand-in drivers know. `engine/modules.cpp` has what they do there.

struct alignas(16) Pair {
    unsigned long long x, y;
};

__device__ unsigned table[4];

extern "C" __global__ void add(unsigned *out, const unsigned *in, unsigned value, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + value;
}

extern "C" __global__ void layout(unsigned char a, Pair b, unsigned c, unsigned long long *out) {
    out[0] = a, out[1] = b.x, out[2] = b.y, out[3] = c;
}

// On a stand-in driver it holds up its stream until the test opens the gate.
extern "C" __global__ void stall(unsigned gate) {}

extern "C" __global__ void trap() { __trap(); }
