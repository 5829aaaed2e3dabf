// Scales a transform's result. `T` is defined before this file.

struct alignas(2 * sizeof(T)) Pair { T first, second; };

// A thread takes four pairs, so that enough loads are in flight to fill the memory bus.
extern "C" __global__ void scale(T* data, unsigned long long len, double factor) {
    const unsigned long long pairs = len / 2, start = blockIdx.x * 4ull * blockDim.x + threadIdx.x;
    Pair held[4];
    for (int i = 0; i < 4; i++)
        if (start + i * blockDim.x < pairs) held[i] = ((Pair*)data)[start + i * blockDim.x];
    for (int i = 0; i < 4; i++)
        if (start + i * blockDim.x < pairs) ((Pair*)data)[start + i * blockDim.x] = {held[i].first * (T)factor, held[i].second * (T)factor};
    if (start == 0 && len % 2) data[len - 1] *= (T)factor;
}
