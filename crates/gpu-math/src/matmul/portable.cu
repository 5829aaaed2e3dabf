// Matrix products for any device and any strides. `T` and `Wide` are defined before this file.

typedef unsigned long long Index;

// It mirrors `sizes` in portable.rs.
struct Strides { Index row, column, batch; };
struct Sizes { Index m, n, k, batch, activation; Strides c, a, b; };

// A block of 16 x 16 threads makes a tile of 64 x 64.
constexpr int SIDE = 16, EACH = 4, TILE = SIDE * EACH, DEPTH = 16;

__device__ inline T finish(Wide x, const T* bias, Index column, unsigned activation) {
    if (bias) x += (Wide)bias[column];
    if (activation == 1) return (T)(x < 0 ? (Wide)0 : x);
    if (activation == 2) return (T)((Wide)0.5 * x * (1 + erf(x * (Wide)0.70710678118654752)));
    if (activation == 3) return (T)((Wide)0.5 * x * (1 + tanh((Wide)0.79788456080286536 * (x + (Wide)0.044715 * x * x * x))));
    return (T)x;
}

// Copies TILE lines of DEPTH elements, with zeros past the matrix. Adjacent threads take adjacent
// addresses, whichever way the matrix lies.
__device__ inline void stage(Wide (&tile)[DEPTH][TILE + 1], const T* from, Index lines, Index line_stride,
                             Index depth, Index depth_stride) {
    for (int i = threadIdx.x; i < TILE * DEPTH; i += SIDE * SIDE) {
        const int line = line_stride < depth_stride ? i % TILE : i / DEPTH;
        const int step = line_stride < depth_stride ? i / TILE : i % DEPTH;
        tile[step][line] = line < lines && step < depth ? (Wide)from[line * line_stride + step * depth_stride] : (Wide)0;
    }
}

extern "C" __global__ void __launch_bounds__(SIDE * SIDE)
matmul(T* c, const T* a, const T* b, const T* bias, Sizes s, double alpha, double beta) {
    __shared__ Wide left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
    const Index across = (s.n + TILE - 1) / TILE, down = (s.m + TILE - 1) / TILE;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    for (Index tile = blockIdx.x; tile < across * down * s.batch; tile += gridDim.x) {
        const Index column = tile % across * TILE, row = tile / across % down * TILE, index = tile / across / down;
        Wide sums[EACH][EACH] = {};
        for (Index at = 0; at < s.k; at += DEPTH) {
            stage(left, a + index * s.a.batch + row * s.a.row + at * s.a.column, s.m - row, s.a.row, s.k - at, s.a.column);
            stage(right, b + index * s.b.batch + column * s.b.column + at * s.b.row, s.n - column, s.b.column, s.k - at, s.b.row);
            __syncthreads();
            for (int step = 0; step < DEPTH; step++)
                for (int i = 0; i < EACH; i++)
                    for (int j = 0; j < EACH; j++)
                        sums[i][j] = fma(left[step][y + SIDE * i], right[step][x + SIDE * j], sums[i][j]);
            __syncthreads();
        }
        for (int i = 0; i < EACH; i++)
            for (int j = 0; j < EACH; j++) {
                const Index own_row = row + y + SIDE * i, own_column = column + x + SIDE * j;
                if (own_row >= s.m || own_column >= s.n) continue;
                T* to = c + index * s.c.batch + own_row * s.c.row + own_column * s.c.column;
                *to = finish(fma((Wide)alpha, sums[i][j], beta == 0 ? (Wide)0 : (Wide)beta * (Wide)*to), bias, own_column, s.activation);
            }
    }
}

// The bias and the activation alone, after a library's product.
extern "C" __global__ void epilogue(T* c, const T* bias, Sizes s) {
    for (Index i = (Index)blockIdx.x * blockDim.x + threadIdx.x; i < s.m * s.n * s.batch; i += (Index)gridDim.x * blockDim.x) {
        const Index row = s.c.row < s.c.column ? i % s.m : i / s.n % s.m;
        const Index column = s.c.row < s.c.column ? i / s.m % s.n : i % s.n;
        T* to = c + i / (s.m * s.n) * s.c.batch + row * s.c.row + column * s.c.column;
        *to = finish((Wide)*to, bias, column, s.activation);
    }
}
