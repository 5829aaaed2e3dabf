// The routines that no use of the driver can do without.
#include <cstdio>
#include <cstring>
#include <map>

#include "entry.h"

int stand_in::code_of(Status status) { return status == Status::NotPermitted ? 800 : int(status); }

static int version() { return setting("version", 0); }
static int capability() { return setting("capability", 90); }

int device_of(Handle context) {
    for (int device = 0; device < device_count(); device++)
        if (context == context_of(device)) return device;
    refuse(Status::NoContext, "that is no context");
}

// The routine takes no length, so this reads the image just as blindly as a real driver.
int load_image(Handle *module, const void *image) {
    constexpr int INVALID_IMAGE = 200, NO_BINARY = 209, INVALID_PTX = 218, PTX_TOO_NEW = 222;
    current_device();
    auto *bytes = static_cast<const char *>(image);
    if (strncmp(bytes, "\177ELF", 4) == 0) {
        int arch = uint8_t(bytes[bytes[8] < 8 ? 48 : 49]);
        if (arch / 10 != capability() / 10 || arch > capability()) return NO_BINARY;
    } else {
        int major, minor, arch;
        const char *header = strstr(bytes, ".version");
        if (!header || sscanf(header, ".version %d.%d .target sm_%d", &major, &minor, &arch) != 3) return INVALID_IMAGE;
        // CUDA 12.4 reads PTX 8.4, and so on.
        if ((major + 4) * 1000 + minor * 10 > version()) return PTX_TOO_NEW;
        if (arch > capability()) return INVALID_PTX;
    }
    *module = load_module();
    return 0;
}

static int start() {
    if (int code = setting("init", 0)) return code;
    if (device_count() == 0) return 100;
    initialise();
    return 0;
}

static int device_attribute(int attribute, int device) {
    const std::map<int, int> values{
        {1, MAX_BLOCK_THREADS},
        {2, MAX_BLOCK[0]}, {3, MAX_BLOCK[1]}, {4, MAX_BLOCK[2]},
        {5, MAX_GRID[0]}, {6, MAX_GRID[1]}, {7, MAX_GRID[2]},
        {8, 48 << 10},     // shared memory of a block
        {9, 64 << 10},     // constant memory
        {10, 32},          // warp size
        {11, 0x7fffffff},  // largest pitch
        {12, 64 << 10},    // registers of a block
        {16, 4},           // multiprocessors
        {19, 1},           // host memory can be mapped
        {33, device + 1},  // PCI bus
        {39, 2048},        // threads of a multiprocessor
        {41, 1},           // unified addressing
        {75, capability() / 10}, {76, capability() % 10},
        {78, 1},           // stream priorities
        {81, 228 << 10},   // shared memory of a multiprocessor
        {97, OPT_IN_SHARED_MEMORY},
        {99, 1},           // host memory can be registered
        {102, int(setting("virtual_memory", 0))},
    };
    return values.count(attribute) ? values.at(attribute) : 0;
}

static int kernel_attribute(int attribute, Handle kernel) {
    const std::map<int, unsigned> values{{0, MAX_BLOCK_THREADS}, {4, 16}, {8, shared_memory_limit(kernel)}};
    return values.count(attribute) ? values.at(attribute) : 0;
}

static Handle current_context() {
    require_initialised();
    return current_devices().empty() ? 0 : context_of(current_devices().back());
}

static void replace_context(Handle context) {
    if (current_context()) current_devices().pop_back();
    if (context) current_devices().push_back(device_of(context));
}

static void pop_context(Handle *context) {
    if (!current_context()) refuse(Status::NoContext, "no context is current");
    if (context) *context = current_context();
    current_devices().pop_back();
}

EXPORT int cuInit(unsigned) { CALL(return start()); }
EXPORT int cuDriverGetVersion(int *out) { CALL(*out = version()); }
EXPORT int cuDeviceGetCount(int *count) { CALL(require_initialised(); *count = device_count()); }
EXPORT int cuDeviceGet(int *device, int ordinal) { CALL(*device = checked_device(ordinal)); }
EXPORT int cuDeviceGetName(char *name, int size, int device) {
    CALL(snprintf(name, size, "Stand-in %d", checked_device(device)));
}
EXPORT int cuDeviceGetAttribute(int *value, int attribute, int device) {
    CALL(*value = device_attribute(attribute, checked_device(device)));
}
EXPORT int cuDeviceTotalMem_v2(size_t *size, int device) { CALL(checked_device(device); *size = total_memory()); }

EXPORT int cuDevicePrimaryCtxRetain(Handle *context, int device) {
    CALL(retain_device(device); *context = context_of(device));
}
EXPORT int cuDevicePrimaryCtxRelease_v2(int device) { CALL(release_device(device)); }
EXPORT int cuCtxGetCurrent(Handle *context) { CALL(*context = current_context()); }
EXPORT int cuCtxSetCurrent(Handle context) { CALL(replace_context(context)); }
EXPORT int cuCtxPushCurrent_v2(Handle context) { CALL(current_devices().push_back(device_of(context))); }
EXPORT int cuCtxPopCurrent_v2(Handle *context) { CALL(pop_context(context)); }
EXPORT int cuCtxSynchronize() { CALL(synchronize_device()); }

EXPORT int cuMemAlloc_v2(Address *start, size_t size) { CALL(*start = allocate(Space::Device, size)); }
EXPORT int cuMemFree_v2(Address start) { RELEASE(start, release_memory(Space::Device, start)); }
EXPORT int cuMemGetInfo_v2(size_t *free, size_t *total) { CALL(*free = free_memory(); *total = total_memory()); }
EXPORT int cuMemHostAlloc(Address *start, size_t size, unsigned) { CALL(*start = allocate(Space::Pinned, size)); }
EXPORT int cuMemFreeHost(Address start) { RELEASE(start, release_memory(Space::Pinned, start)); }
EXPORT int cuMemcpyHtoDAsync_v2(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Device, from, Side::Host, size));
}
EXPORT int cuMemcpyDtoHAsync_v2(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Host, from, Side::Device, size));
}
EXPORT int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle stream) {
    CALL(copy(stream, to, Side::Device, from, Side::Device, size));
}
EXPORT int cuMemsetD8Async(Address to, uint8_t value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 1, count));
}
EXPORT int cuMemsetD16Async(Address to, uint16_t value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 2, count));
}
EXPORT int cuMemsetD32Async(Address to, uint32_t value, size_t count, Handle stream) {
    CALL(fill(stream, to, value, 4, count));
}

EXPORT int cuStreamCreate(Handle *stream, unsigned flags) { CALL(*stream = create_non_blocking_stream(flags)); }
EXPORT int cuStreamDestroy_v2(Handle stream) { RELEASE(stream, destroy_stream(stream)); }
EXPORT int cuStreamQuery(Handle stream) { CALL(query_stream(stream)); }
EXPORT int cuStreamSynchronize(Handle stream) { CALL(synchronize_stream(stream)); }
EXPORT int cuStreamWaitEvent(Handle stream, Handle event, unsigned) { CALL(wait_event(stream, event)); }
EXPORT int cuEventCreate(Handle *event, unsigned flags) {
    constexpr unsigned DISABLE_TIMING = 2;
    CALL(*event = create_event(!(flags & DISABLE_TIMING)));
}
EXPORT int cuEventDestroy_v2(Handle event) { RELEASE(event, destroy_event(event)); }
EXPORT int cuEventRecord(Handle event, Handle stream) { CALL(record_event(event, stream)); }
EXPORT int cuEventQuery(Handle event) { CALL(query_event(event)); }
EXPORT int cuEventSynchronize(Handle event) { CALL(synchronize_event(event)); }

EXPORT int cuModuleLoadData(Handle *module, const void *image) { CALL(return load_image(module, image)); }
EXPORT int cuModuleUnload(Handle module) { RELEASE(module, unload_module(module)); }
EXPORT int cuModuleGetFunction(Handle *kernel, Handle module, const char *name) {
    CALL(*kernel = find_kernel(module, name));
}
EXPORT int cuFuncGetAttribute(int *value, int attribute, Handle kernel) {
    CALL(*value = kernel_attribute(attribute, kernel));
}
EXPORT int cuLaunchKernel(Handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                          unsigned bz, unsigned shared_memory, Handle stream, void **args, void **) {
    CALL(launch(stream, kernel, {{gx, gy, gz}, {bx, by, bz}, shared_memory, args}));
}
