extern "C" __global__ void add(float* sum, const float* a, const float* b) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    sum[i] = a[i] + b[i];
}

// Keeps a stream busy.
extern "C" __global__ void spin(long long cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
}

// Keeps one thread busy for that many nanoseconds.
extern "C" __global__ void occupy(unsigned* out, unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
    *out += 1;
}

extern "C" __global__ void count_down(unsigned* left, const float*) { *left -= 1; }
