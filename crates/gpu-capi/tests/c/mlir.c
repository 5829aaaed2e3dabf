/* Calls the library in the ways that MLIR's lowerings do. */
#include "check.h"

static void *plain, *counter, *early;
static size_t plain_len, counter_len;

/* From LLVM 21 on, modules load before main and unload after it. */
__attribute__((constructor(123))) static void load(void) {
    plain = read_file("plain.image", &plain_len);
    counter = read_file("counter.image", &counter_len);
    early = mgpuModuleLoad(plain, plain_len);
}

__attribute__((destructor(123))) static void unload(void) {
    mgpuModuleUnload(early);
    puts("unloaded");
}

static void add(void* module, void* x, int len, int value, void* stream) {
    void* params[] = {&x, &value};
    mgpuLaunchKernel(mgpuModuleGetFunction(module, "add"), 1, 1, 1, len, 1, 1, 0, stream, params, NULL, 2);
}

static void streams_events_copies_and_fills(void) {
    void *a = mgpuStreamCreate(), *b = mgpuStreamCreate(), *event = mgpuEventCreate();
    int host[4] = {1, 2, 3, 4};
    int *x = mgpuMemAlloc(16, a, false), *y = mgpuMemAlloc(16, NULL, false);
    int* shared = mgpuMemAlloc(16, NULL, true);
    mgpuEventSynchronize(event);
    mgpuMemcpy(x, host, 16, a);
    mgpuMemset32(x + 1, 20, 1, a);
    mgpuMemset16(x + 2, 1, 2, a);
    for (int i = 0; i < 1000; i++) add(early, x, 4, 1, a);
    mgpuEventRecord(event, a);
    mgpuStreamWaitEvent(b, event);
    mgpuEventDestroy(event);
    mgpuStreamDestroy(a);
    add(early, x, 4, 1, b);
    mgpuMemcpy(y, x, 16, b);
    mgpuMemcpy(shared, y, 16, b);
    add(early, shared, 1, 5, b);
    mgpuMemcpy(host, y, 16, b);
    mgpuStreamSynchronize(b);
    CHECK(host[0] == 1002 && host[1] == 1021 && host[2] == 0x10001 + 1001 && host[3] == 1005);
    CHECK(shared[0] == 1007 && shared[3] == 1005);
    mgpuMemFree(x, b);
    mgpuMemFree(y, NULL);
    mgpuMemFree(shared, NULL);
    mgpuStreamDestroy(b);
}

/* LLVM 19 and 20 load for each launch, and unload before they wait. */
static void unloading_first_on_registered_memory(void) {
    int* host = calloc(8, sizeof(int));
    streamexec_memref_1d array = {host, host, 2, 3, 2};
    mgpuMemHostRegisterMemRef(1, &array, sizeof(int));
    int* x = (int*)mgpuMemGetDeviceMemRef1dInt32(host, host, 2, 3, 2).aligned + 2;
    for (int i = 0; i < 20; i++) {
        void *module = mgpuModuleLoad(plain, plain_len), *stream = mgpuStreamCreate();
        add(module, x, 5, 1, stream);
        mgpuModuleUnload(module);
        module = mgpuModuleLoad(counter, counter_len);
        void* params[] = {&x};
        mgpuLaunchKernel(mgpuModuleGetFunction(module, "count"), 1, 1, 1, 1, 1, 1, 0, stream, params, NULL, 1);
        mgpuModuleUnload(module);
        mgpuStreamSynchronize(stream);
        mgpuStreamDestroy(stream);
    }
    mgpuMemHostUnregisterMemRef(1, &array, sizeof(int));
    CHECK(host[1] == 0 && host[2] == 1 && host[6] == 20 && host[7] == 0);
    free(host);
}

static void reports_failures(void) {
    void *kernel = mgpuModuleGetFunction(early, "add"), *x = mgpuMemAlloc(4, NULL, false);
    void* params[] = {&x, &x};
    CHECK(!mgpuModuleLoad(plain, plain_len / 2));
    SAID("mgpuModuleLoad: the device needs code");
    CHECK(!mgpuModuleLoadJIT(NULL, 2));
    SAID("image is null");
    CHECK(!mgpuModuleGetFunction(NULL, "add"));
    SAID("module is null");
    mgpuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL, 2);
    SAID("kernel is null");
    mgpuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL, 1);
    SAID("takes 2 arguments");
    mgpuLaunchClusterKernel(kernel, 0, 1, 1, 1, 1, 1, 1, 1, 1, 0, NULL, params, NULL);
    SAID("size of a cluster");
    mgpuMemset32(x, 0, 2, NULL);
    SAID("not within 4");
    mgpuMemcpy(NULL, x, 4, NULL);
    SAID("copy is null");
    mgpuEventRecord(NULL, NULL);
    SAID("event is null");
    mgpuMemHostUnregister(params);
    SAID("not registered");
    mgpuSetDefaultDevice(99);
    SAID(":99");
    mgpuMemFree(x, NULL);
    mgpuMemFree(x, NULL);
    SAID("freed already");
}

int main(void) {
    mgpuSetDefaultDevice(0);
    streams_events_copies_and_fills();
    unloading_first_on_registered_memory();
    CHECK(streamexec_last_error() == NULL);
    reports_failures();
    return 0;
}
