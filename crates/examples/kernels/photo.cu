// A Gaussian blur and a histogram, for 8-bit images of 1 to 4 channels.
//
// For an RGB picture 640 wide and 480 high:
//
//   streamexec run photo.cu blur --grid 20,15 --block 32,8 \
//       in:photo.png out:u8:480x640x3:blurred.png i32:640 i32:480 i32:3 f32:2.5
//   streamexec run photo.cu histogram --grid 64 --block 256 \
//       in:photo.png out:u32:3x256:counts.npy i32:640 i32:480 i32:3
//
// Both kernels stride over their work, so the size of the launch changes only their speed.

#include <assert.h>
#include <math.h>
#include <stdint.h>

constexpr int TILE = 32;
constexpr int MAX_RADIUS = 32;  // Four standard deviations, so sigma is at most 8.
constexpr int MAX_SIDE = TILE + 2 * MAX_RADIUS;
constexpr int MAX_CHANNELS = 4;
constexpr int LEVELS = 256;

// Mirrors an index at the edges: c b a | a b c | c b a.
__device__ __forceinline__ int reflect(int i, int n) {
    if (i >= 0 && i < n) return i;
    i = (i < 0 ? -1 - i : i) % (2 * n);
    return i < n ? i : 2 * n - 1 - i;
}

// Blurs each channel as SciPy's gaussian_filter does, and rounds to the nearest level.
// Blocks and grids have one or two axes.
extern "C" __global__ void blur(const uint8_t* __restrict__ image, uint8_t* __restrict__ blurred,
                                int width, int height, int channels, float sigma) {
    __shared__ float weights[2 * MAX_RADIUS + 1];
    __shared__ uint8_t tile[MAX_SIDE][MAX_SIDE];  // One channel of a tile, with a margin.
    __shared__ float rows[MAX_SIDE][TILE];        // The same, blurred along its rows.

    assert(sigma >= 0 && 4 * sigma <= MAX_RADIUS);
    const int radius = (int)(4 * sigma + 0.5f);
    const int taps = 2 * radius + 1;
    const int side = TILE + 2 * radius;

    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < taps; i += blockDim.x * blockDim.y) {
        float distance = i == radius ? 0.0f : (i - radius) / sigma;
        weights[i] = expf(-0.5f * distance * distance);
    }
    __syncthreads();
    float total = 0;
    for (int i = 0; i < taps; ++i) total += weights[i];

    for (int top = blockIdx.y * TILE; top < height; top += gridDim.y * TILE) {
        for (int left = blockIdx.x * TILE; left < width; left += gridDim.x * TILE) {
            for (int c = 0; c < channels; ++c) {
                for (int y = threadIdx.y; y < side; y += blockDim.y) {
                    size_t start = (size_t)reflect(top + y - radius, height) * width;
                    for (int x = threadIdx.x; x < side; x += blockDim.x) {
                        tile[y][x] = image[(start + reflect(left + x - radius, width)) * channels + c];
                    }
                }
                // This also keeps `rows` from changing while the last channel is read from it.
                __syncthreads();

                for (int y = threadIdx.y; y < side; y += blockDim.y) {
                    for (int x = threadIdx.x; x < TILE; x += blockDim.x) {
                        float sum = 0;
                        for (int i = 0; i < taps; ++i) sum += weights[i] * tile[y][x + i];
                        rows[y][x] = sum / total;
                    }
                }
                __syncthreads();

                for (int y = threadIdx.y; y < TILE && top + y < height; y += blockDim.y) {
                    for (int x = threadIdx.x; x < TILE && left + x < width; x += blockDim.x) {
                        float sum = 0;
                        for (int i = 0; i < taps; ++i) sum += weights[i] * rows[y + i][x];
                        size_t pixel = (size_t)(top + y) * width + left + x;
                        blurred[pixel * channels + c] = (uint8_t)(sum / total + 0.5f);
                    }
                }
            }
        }
    }
}

// Adds the number of pixels at each level of each channel to counts[channels][256].
// Blocks and grids have one axis.
extern "C" __global__ void histogram(const uint8_t* __restrict__ image, unsigned int* counts,
                                     int width, int height, int channels) {
    // Counting in shared memory first leaves one global atomic for each block and bin.
    __shared__ unsigned int bins[MAX_CHANNELS * LEVELS];

    assert(channels <= MAX_CHANNELS);
    for (int i = threadIdx.x; i < channels * LEVELS; i += blockDim.x) bins[i] = 0;
    __syncthreads();

    const size_t pixels = (size_t)width * height;
    const size_t stride = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += stride) {
        for (int c = 0; c < channels; ++c) atomicAdd(&bins[c * LEVELS + image[i * channels + c]], 1u);
    }
    __syncthreads();

    for (int i = threadIdx.x; i < channels * LEVELS; i += blockDim.x) {
        if (bins[i] != 0) atomicAdd(&counts[i], bins[i]);
    }
}
