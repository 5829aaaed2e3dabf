// The parts of a step of conjugate gradients. All but the last run in blocks of 256 threads.

#define EACH(i, n) for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)

// y = A x, where A is minus the Laplacian on a square of this side, with zeros around it.
__global__ void apply(double* y, const double* x, int side) {
    EACH(i, side * side) {
        int column = i % side, row = i / side;
        y[i] = 4 * x[i] - (column > 0 ? x[i - 1] : 0) - (column + 1 < side ? x[i + 1] : 0)
                        - (row > 0 ? x[i - side] : 0) - (row + 1 < side ? x[i + side] : 0);
    }
}

// Adds the dot product to *sum.
__global__ void dot(double* sum, const double* a, const double* b, int n) {
    __shared__ double parts[256];
    double part = 0;
    EACH(i, n) part += a[i] * b[i];
    parts[threadIdx.x] = part;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < 256; i++) part += parts[i];
        atomicAdd(sum, part);
    }
}

__device__ double ratio(const double* over, const double* under) {
    return *under == 0 ? 0 : *over / *under;
}

__global__ void advance(double* y, const double* x, double sign, const double* over,
                        const double* under, int n) {
    EACH(i, n) y[i] += sign * ratio(over, under) * x[i];
}

__global__ void turn(double* p, const double* r, const double* over, const double* under, int n) {
    EACH(i, n) p[i] = r[i] + ratio(over, under) * p[i];
}

// One thread ends the step, and decides whether another follows.
__global__ void finish(unsigned* goes_on, unsigned* steps, double* rr, const double* next_rr, double goal) {
    *rr = *next_rr;
    *goes_on = *rr > goal;
    *steps += 1;
}
