// A program for nvcc, with the kinds of host code that stand beside real kernels.
#include <cublas_v2.h>
#include <iostream>
#include <torch/extension.h>
#include <vector>

#define CHECK(call) \
    if (cudaError_t error = call) throw std::runtime_error(cudaGetErrorString(error))

using namespace std;
static std::vector<int> results(64);
constexpr int STEP = 5;

struct Table {
    int* rows;
    cudaStream_t stream;
    explicit Table(int count) { CHECK(cudaMalloc(&rows, count)); }
    ~Table();
    __device__ static int offset() { return std::numeric_limits<uint8_t>::max(); }
};
Table::~Table() { cudaFree(rows); }

template <class T> __host__ __device__ T stepped(T x) { return x * STEP; }

extern "C" __global__ void fill(int* out) {
    out[threadIdx.x] = stepped(threadIdx.x) + Table::offset() + int(__half2float(__float2half(1))) + warpSize;
}

#define DEFINE(name, value)                                                      \
    extern "C" __global__ void name(int* out) { out[threadIdx.x] = value; }      \
    void launch_##name(int* out, cudaStream_t stream) { name<<<1, 64, 0, stream>>>(out); }
DEFINE(ones, 1)
DEFINE(twos, 2)

torch::Tensor forward(torch::Tensor x) {
    fill<<<1, 64>>>(x.data_ptr<int>());
    return x;
}

int main() {
    Table table(64);
    launch_ones(table.rows, nullptr);
    CHECK(cudaDeviceSynchronize());
    cout << results[0] << endl;
}
