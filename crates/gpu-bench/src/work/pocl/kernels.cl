// The kernels of kernels.cu, in OpenCL C.

kernel void saxpy(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = 2.5f * a[i] + b[i];
}

kernel void grid_stride(global float* out, global const float* a, global const float* b, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = 2.5f * a[i] + b[i];
}

kernel void exp_log_erf(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = exp(-a[i]) + log(1.0f + b[i]) + erf(3.0f * a[i] - b[i]);
}

kernel void gelu(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float x = 6.0f * a[i] - 3.0f;
    out[i] = 0.5f * x * (1.0f + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}

kernel void rotary(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i >= n / 2) return;
    float angle = 100.0f * b[i], c = cos(angle), s = sin(angle);
    out[i] = a[i] * c - a[i + n / 2] * s;
    out[i + n / 2] = a[i] * s + a[i + n / 2] * c;
}

kernel void stencil(global float* out, global const float* a, global const float* b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
        int i = y * n + x;
        out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) - b[i];
    }
}

kernel void convolution(global float* out, global const float* a, global const float* b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n - 4 || y >= n - 4) return;
    float sum = 0;
    for (int dy = 0; dy < 5; dy++)
        for (int dx = 0; dx < 5; dx++) sum += a[(y + dy) * n + x + dx] * b[dy * 5 + dx];
    out[y * n + x] = sum;
}

kernel void mandelbrot(global float* out, global const float* a, global const float* b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float cr = 3.0f * x / n - 2.0f, ci = 3.0f * y / n - 1.5f, r = 0, i = 0;
    int steps = 0;
    for (; steps < 64 && r * r + i * i < 4.0f; steps++) {
        float next = r * r - i * i + cr;
        i = 2.0f * r * i + ci;
        r = next;
    }
    out[y * n + x] = steps;
}

kernel void naive_product(global float* out, global const float* a, global const float* b, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (row < n && column < n) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        out[row * n + column] = sum;
    }
}

kernel void tiled_product(global float* out, global const float* a, global const float* b, int n) {
    local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_group_id(0) * 16 + x, row = get_group_id(1) * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}

kernel void transpose(global float* out, global const float* a, global const float* b, int n) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = a[(get_group_id(1) * 16 + y) * n + get_group_id(0) * 16 + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * 16 + y) * n + get_group_id(1) * 16 + x] = tile[x][y];
}

kernel void tree_sum(global float* out, global const float* a, global const float* b, int n) {
    local float part[256];
    int t = get_local_id(0), i = get_global_id(0);
    part[t] = i < n ? a[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) out[get_group_id(0)] = part[0];
}

kernel void scan(global float* out, global const float* a, global const float* b, int n) {
    local float part[256];
    int t = get_local_id(0), i = get_global_id(0);
    part[t] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 1; step < (int)get_local_size(0); step *= 2) {
        float before = t >= step ? part[t - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        part[t] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = part[t];
}

kernel void bitonic_sort(global float* out, global const float* a, global const float* b, int n) {
    local float keys[256];
    int t = get_local_id(0), i = get_global_id(0);
    keys[t] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= (int)get_local_size(0); size *= 2) {
        for (int step = size / 2; step > 0; step /= 2) {
            int other = t ^ step;
            if (other > t) {
                float low = keys[t], high = keys[other];
                if ((low > high) == ((t & size) == 0)) keys[t] = high, keys[other] = low;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[i] = keys[t];
}

kernel void softmax(global float* out, global const float* a, global const float* b, int n) {
    local float part[128];
    int t = get_local_id(0);
    global const float* row = a + get_group_id(0) * n;
    float most = -1e30f, sum = 0;
    for (int i = t; i < n; i += get_local_size(0)) most = fmax(most, row[i]);
    part[t] = most;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step) part[t] = fmax(part[t], part[t + step]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    most = part[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = t; i < n; i += get_local_size(0)) sum += exp(row[i] - most);
    part[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step) part[t] += part[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = t; i < n; i += get_local_size(0)) out[get_group_id(0) * n + i] = n * exp(row[i] - most) / part[0];
}

kernel void histogram(global float* out, global const float* a, global const float* b, int n) {
    local unsigned bins[256];
    bins[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(&bins[(int)(a[i] * 255.0f)], 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_group_id(0) * 256 + get_local_id(0)] = bins[get_local_id(0)];
}

kernel void n_body(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float x = a[i], y = b[i], force = 0;
    for (int j = 0; j < n; j++) {
        float dx = a[j] - x, dy = b[j] - y, inverse = rsqrt(dx * dx + dy * dy + 0.01f);
        force += fabs(dx) * inverse * inverse * inverse;
    }
    out[i] = force;
}

float normal_cdf(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float tail = 0.39894228f * exp(-0.5f * d * d) * k * (0.3193815f + k * (-0.3565638f + k * (1.781478f + k * (-1.821256f + k * 1.330274f))));
    return d > 0 ? 1.0f - tail : tail;
}

kernel void black_scholes(global float* out, global const float* a, global const float* b, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float price = 1.0f + a[i], years = 0.25f + b[i], spread = 0.3f * sqrt(years);
    float d = (log(price / 1.5f) + 0.065f * years) / spread;
    out[i] = price * normal_cdf(d) - 1.5f * exp(-0.02f * years) * normal_cdf(d - spread);
}

kernel void sparse_product(global float* out, global const float* a, global const float* b, int n) {
    int row = get_global_id(0);
    if (row >= n) return;
    float sum = 0;
    for (int at = row * 16; at < row * 16 + 4 + row % 13; at++) sum += a[at] * b[(int)(b[at] * n)];
    out[row] = sum;
}

kernel void row_norm(global float* out, global const float* a, global const float* b, int n) {
    local float part[32];
    int t = get_local_id(0);
    global const float* row = a + get_group_id(0) * n;
    float sum = 0;
    for (int i = t; i < n; i += 32) sum += row[i] * row[i];
    part[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int by = 16; by > 0; by /= 2) {
        if (t < by) part[t] += part[t + by];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float scale = rsqrt(part[0] / n);
    for (int i = t; i < n; i += 32) out[get_group_id(0) * n + i] = row[i] * scale * b[i];
}
