// Three ways to mix two arrays into a third. Each thread reads what other blocks have written.
__device__ unsigned mixed(unsigned a, unsigned b, unsigned salt) { return (a ^ b >> 7) * 2654435761u + b + salt; }

#define EACH(i) for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
#define PARAMETERS unsigned* __restrict__ out, const unsigned* __restrict__ a, const unsigned* __restrict__ b, unsigned n, unsigned salt

extern "C" __global__ void reversed(PARAMETERS) {
    EACH(i) out[i] = mixed(a[n - 1 - i], b[i], salt);
}

// These loads have constant addresses, so a compiler can move them to the very start.
extern "C" __global__ void uniform(PARAMETERS) {
    const unsigned first = a[0], last = __ldg(b + 1023);
    EACH(i) out[i] = mixed(first + i, last, salt) + a[i];
}

// It lets the next kernel start at once, and writes late, as a library's kernel may. The instruction's
// name is split, because a source that has it is left to place its own waits.
extern "C" __global__ void late(PARAMETERS) {
    asm volatile("griddep" "control.launch_dependents;" ::: "memory");
    __nanosleep(2000);
    EACH(i) out[i] = mixed(b[n - 1 - i], a[i], salt);
}
