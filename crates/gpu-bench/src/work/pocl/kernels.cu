// Kernels in the styles that people write. kernels.cl has the same ones in OpenCL C, and cases.rs
// their launches. Each takes an output, two inputs and a size.

__global__ void saxpy(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2.5f * a[i] + b[i];
}

__global__ void grid_stride(float* out, const float* a, const float* b, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        out[i] = 2.5f * a[i] + b[i];
}

__global__ void exp_log_erf(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = expf(-a[i]) + logf(1.0f + b[i]) + erff(3.0f * a[i] - b[i]);
}

__global__ void gelu(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = 6.0f * a[i] - 3.0f;
    out[i] = 0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
}

__global__ void rotary(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n / 2) return;
    float angle = 100.0f * b[i], c = cosf(angle), s = sinf(angle);
    out[i] = a[i] * c - a[i + n / 2] * s;
    out[i + n / 2] = a[i] * s + a[i + n / 2] * c;
}

__global__ void stencil(float* out, const float* a, const float* b, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
        int i = y * n + x;
        out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) - b[i];
    }
}

__global__ void convolution(float* out, const float* a, const float* b, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n - 4 || y >= n - 4) return;
    float sum = 0;
    for (int dy = 0; dy < 5; dy++)
        for (int dx = 0; dx < 5; dx++) sum += a[(y + dy) * n + x + dx] * b[dy * 5 + dx];
    out[y * n + x] = sum;
}

__global__ void mandelbrot(float* out, const float* a, const float* b, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float cr = 3.0f * x / n - 2.0f, ci = 3.0f * y / n - 1.5f, r = 0, i = 0;
    int steps = 0;
    for (; steps < 64 && r * r + i * i < 4.0f; steps++) {
        float next = r * r - i * i + cr;
        i = 2.0f * r * i + ci;
        r = next;
    }
    out[y * n + x] = steps;
}

__global__ void naive_product(float* out, const float* a, const float* b, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        out[row * n + column] = sum;
    }
}

__global__ void tiled_product(float* out, const float* a, const float* b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}

__global__ void transpose(float* out, const float* a, const float* b, int n) {
    __shared__ float tile[16][17];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = a[(blockIdx.y * 16 + y) * n + blockIdx.x * 16 + x];
    __syncthreads();
    out[(blockIdx.x * 16 + y) * n + blockIdx.y * 16 + x] = tile[x][y];
}

__global__ void tree_sum(float* out, const float* a, const float* b, int n) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? a[i] : 0;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = part[0];
}

__global__ void scan(float* out, const float* a, const float* b, int n) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = a[i];
    __syncthreads();
    for (int step = 1; step < blockDim.x; step *= 2) {
        float before = t >= step ? part[t - step] : 0;
        __syncthreads();
        part[t] += before;
        __syncthreads();
    }
    out[i] = part[t];
}

__global__ void bitonic_sort(float* out, const float* a, const float* b, int n) {
    __shared__ float keys[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    keys[t] = a[i];
    __syncthreads();
    for (int size = 2; size <= blockDim.x; size *= 2) {
        for (int step = size / 2; step > 0; step /= 2) {
            int other = t ^ step;
            if (other > t) {
                float low = keys[t], high = keys[other];
                if ((low > high) == ((t & size) == 0)) keys[t] = high, keys[other] = low;
            }
            __syncthreads();
        }
    }
    out[i] = keys[t];
}

__global__ void softmax(float* out, const float* a, const float* b, int n) {
    __shared__ float part[128];
    int t = threadIdx.x;
    const float* row = a + blockIdx.x * n;
    float most = -1e30f, sum = 0;
    for (int i = t; i < n; i += blockDim.x) most = fmaxf(most, row[i]);
    part[t] = most;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step) part[t] = fmaxf(part[t], part[t + step]);
        __syncthreads();
    }
    most = part[0];
    __syncthreads();
    for (int i = t; i < n; i += blockDim.x) sum += expf(row[i] - most);
    part[t] = sum;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        __syncthreads();
    }
    for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = n * expf(row[i] - most) / part[0];
}

__global__ void histogram(float* out, const float* a, const float* b, int n) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&bins[(int)(a[i] * 255.0f)], 1u);
    __syncthreads();
    out[blockIdx.x * 256 + threadIdx.x] = bins[threadIdx.x];
}

__global__ void n_body(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = a[i], y = b[i], force = 0;
    for (int j = 0; j < n; j++) {
        float dx = a[j] - x, dy = b[j] - y, inverse = rsqrtf(dx * dx + dy * dy + 0.01f);
        force += fabsf(dx) * inverse * inverse * inverse;
    }
    out[i] = force;
}

__device__ float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float tail = 0.39894228f * expf(-0.5f * d * d) * k * (0.3193815f + k * (-0.3565638f + k * (1.781478f + k * (-1.821256f + k * 1.330274f))));
    return d > 0 ? 1.0f - tail : tail;
}

__global__ void black_scholes(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float price = 1.0f + a[i], years = 0.25f + b[i], spread = 0.3f * sqrtf(years);
    float d = (logf(price / 1.5f) + 0.065f * years) / spread;
    out[i] = price * normal_cdf(d) - 1.5f * expf(-0.02f * years) * normal_cdf(d - spread);
}

__global__ void sparse_product(float* out, const float* a, const float* b, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int at = row * 16; at < row * 16 + 4 + row % 13; at++) sum += a[at] * b[(int)(b[at] * n)];
    out[row] = sum;
}

// A warp for each row. OpenCL's version adds through local memory, as it has no warps.
__global__ void row_norm(float* out, const float* a, const float* b, int n) {
    const float* row = a + blockIdx.x * n;
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 32) sum += row[i] * row[i];
    for (int by = 16; by > 0; by /= 2) sum += __shfl_xor_sync(0xffffffff, sum, by);
    float scale = rsqrtf(sum / n);
    for (int i = threadIdx.x; i < n; i += 32) out[blockIdx.x * n + i] = row[i] * scale * b[i];
}
