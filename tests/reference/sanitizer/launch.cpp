// Launches kernels of a cubin as crates/gpu-host/tests/check.rs does.
//
// usage: launch CUBIN KERNEL...

#include <cuda.h>

#include <cstdio>

#define TRY(call)                                       \
    if (CUresult result = call) {                       \
        std::printf("%s gave %d\n", #call, int(result)); \
        return 1;                                       \
    }

int main(int count, char** words) {
    const unsigned one = 0x3f800000;
    CUcontext context;
    CUmodule module;
    TRY(cuInit(0));
    TRY(cuDevicePrimaryCtxRetain(&context, 0));
    TRY(cuCtxSetCurrent(context));
    TRY(cuModuleLoad(&module, words[1]));
    for (int word = 2; word < count; word++) {
        CUfunction kernel;
        CUdeviceptr out, in, fresh;
        void* args[] = {&out, &in, &fresh};
        TRY(cuModuleGetFunction(&kernel, module, words[word]));
        for (void* arg : args) TRY(cuMemAlloc((CUdeviceptr*)arg, 512));
        TRY(cuMemsetD32(out, 0, 128));
        TRY(cuMemsetD32(in, one, 128));
        TRY(cuMemsetD32(fresh, one, 100));
        TRY(cuLaunchKernel(kernel, 2, 1, 1, 64, 1, 1, 256, nullptr, args, nullptr));
        TRY(cuCtxSynchronize());
    }
}
