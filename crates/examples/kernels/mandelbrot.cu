// Draws the Mandelbrot set.
//
//   streamexec run mandelbrot.cu mandelbrot --grid 64,48 --block 16,16 \
//       out:u8:768x1024x3:mandelbrot.png i32:1024 i32:768
//
// Look elsewhere with, say, -D CENTER_X=-0.7453 -D CENTER_Y=0.1127 -D SPAN=0.012

#include <math.h>
#include <stdint.h>

#ifndef CENTER_X
#define CENTER_X -0.65
#endif
#ifndef CENTER_Y
#define CENTER_Y 0.0
#endif
#ifndef SPAN
#define SPAN 3.4  // The width of the picture in the complex plane.
#endif
#ifndef MAX_STEPS
#define MAX_STEPS 500
#endif

constexpr int SAMPLES = 2;  // Along each side of a pixel.
constexpr int COLOURS = 6;

__constant__ float palette[COLOURS][3] = {
    {6, 8, 40}, {24, 82, 170}, {225, 245, 255}, {255, 176, 40}, {170, 40, 50}, {40, 8, 50},
};

// How many steps z -> z^2 + c takes to escape, smoothed. It is negative if z never does.
__device__ float escape_time(double cx, double cy) {
    // The main cardioid and the largest bulb are known to be inside.
    double q = (cx - 0.25) * (cx - 0.25) + cy * cy;
    if (q * (q + cx - 0.25) < 0.25 * cy * cy || (cx + 1) * (cx + 1) + cy * cy < 0.0625) return -1;

    double x = 0, y = 0;
    for (int step = 0; step < MAX_STEPS; ++step) {
        double xx = x * x, yy = y * y;
        if (xx + yy > 1e4) return fmaxf(step + 2 - log2f(log2f((float)(xx + yy))), 0.0f);
        y = 2 * x * y + cy;
        x = xx - yy + cx;
    }
    return -1;
}

extern "C" __global__ void mandelbrot(uint8_t* rgb, int width, int height) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    double pixel = (double)(SPAN) / width;
    float sum[3] = {0, 0, 0};
    for (int sample = 0; sample < SAMPLES * SAMPLES; ++sample) {
        double x = column + (sample % SAMPLES + 0.5) / SAMPLES - 0.5 * width;
        double y = row + (sample / SAMPLES + 0.5) / SAMPLES - 0.5 * height;
        float time = escape_time((CENTER_X) + x * pixel, (CENTER_Y) - y * pixel);
        if (time < 0) continue;

        float position = 1.6f * log2f(1 + time / 18);
        int below = (int)position;
        float mix = position - below;
        for (int c = 0; c < 3; ++c) {
            sum[c] += (1 - mix) * palette[below % COLOURS][c] + mix * palette[(below + 1) % COLOURS][c];
        }
    }
    for (int c = 0; c < 3; ++c) {
        rgb[((size_t)row * width + column) * 3 + c] = (uint8_t)(sum[c] / (SAMPLES * SAMPLES) + 0.5f);
    }
}
