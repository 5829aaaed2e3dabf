// The routines that a backend can do without.
#include <cstdio>
#include <utility>

#include "entry.h"

// It only reads the thread's own state, so it is neither logged nor made to fail.
EXPORT int hipGetLastError() { return std::exchange(last_error, 0); }

EXPORT int hipDeviceGetPCIBusId(char *id, int size, int device) {
    CALL(snprintf(id, size, "0000:%02x:00.0", checked_device(device) + 0xc1));
}
EXPORT int hipDeviceGetStreamPriorityRange(int *least, int *greatest) { CALL(*least = 1; *greatest = -1); }

// AMD's banks have four bytes, whatever is asked for.
EXPORT int hipDeviceGetSharedMemConfig(int *config) { CALL(current_device(); *config = 1); }
EXPORT int hipDeviceSetSharedMemConfig(int) { CALL(current_device()); }

EXPORT int hipHostGetDevicePointer(Address *device, Address host, unsigned) {
    CALL(current_device(); if (region_of(host).space == Space::Pageable) throw Status::InvalidValue; *device = host);
}
EXPORT int hipHostRegister(Address start, size_t size, unsigned) { CALL(register_host(start, size)); }
EXPORT int hipHostUnregister(Address start) { RELEASE(start, release_memory(Space::Registered, start)); }

struct PointerAttributes {
    int type, device;
    Address on_device, on_host;
    int is_managed;
    unsigned flags;
};

// It succeeds on ordinary host memory too.
static PointerAttributes describe(Address address) {
    constexpr int UNREGISTERED = 0, HOST = 1, DEVICE = 2;
    if (address == 0) throw Status::InvalidValue;
    Region region = region_of(address);
    if (region.space == Space::Pageable) return {UNREGISTERED, -2, 0, 0, 0, 0};
    bool is_host = region.space == Space::Pinned || region.space == Space::Registered;
    return {is_host ? HOST : DEVICE, region.device, address, is_host ? address : 0, 0, 0};
}

EXPORT int hipPointerGetAttributes(PointerAttributes *out, Address address) { CALL(*out = describe(address)); }
// Of mapped memory it tells the mapping, and not the reservation.
EXPORT int hipMemGetAddressRange(Address *start, size_t *size, Address address) {
    CALL(Region region = mapping_of(address); if (region.space == Space::Pageable) throw Status::NotFound;
         *start = region.start; *size = region.size);
}

EXPORT int hipMemGetAllocationGranularity(size_t *size, const AllocationProperties *properties, int) {
    CALL(device_for(properties); *size = 4096);
}
EXPORT int hipMemAddressReserve(Address *start, size_t size, size_t alignment, Address, uint64_t) {
    CALL(if (alignment != GRANULARITY) complain("the addresses would be aligned to 4 KiB only");
         *start = reserve_addresses(size));
}
EXPORT int hipMemAddressFree(Address start, size_t size) { RELEASE(start, free_addresses(start, size)); }
EXPORT int hipMemCreate(Handle *pages, size_t size, const AllocationProperties *properties, uint64_t) {
    CALL(*pages = create_pages(size, device_for(properties)));
}
EXPORT int hipMemRelease(Handle pages) { RELEASE(pages, release_pages(pages)); }
// A real runtime reports success when it has failed to map. Making this call fail with -1 does the same.
EXPORT int hipMemMap(Address start, size_t size, size_t offset, Handle pages, uint64_t) {
    int code = enter_driver(__func__, 0, [&] { map_pages(start, size, offset, pages); });
    return code == -1 ? 0 : remember(code);
}
EXPORT int hipMemUnmap(Address start, size_t size) {
    RELEASE(start + MAPPING_TAG, unmap_pages(start, size, Waits::ForTheDevice));
}
EXPORT int hipMemSetAccess(Address start, size_t size, const AccessDescription *access, size_t count) {
    CALL(require_length_of_first_mappings(start, size); set_access(start, size, access, count));
}

EXPORT int hipMemcpyPeerAsync(Address to, int to_device, Address from, int from_device, size_t size, Handle stream) {
    CALL(copy_peer(to, to_device, from, from_device, size, stream));
}
EXPORT int hipDeviceCanAccessPeer(int *can, int device, int peer) {
    CALL(*can = checked_device(device) != checked_device(peer));
}
EXPORT int hipDeviceEnablePeerAccess(int peer, unsigned) {
    constexpr int ALREADY_ENABLED = 704;
    CALL(return enable_peer_access(checked_device(peer)) ? 0 : ALREADY_ENABLED);
}

EXPORT int hipStreamCreateWithPriority(Handle *stream, unsigned flags, int priority) {
    CALL(if (priority < -1 || priority > 1) complain("the priority is out of range");
         *stream = create_non_blocking_stream(flags));
}
// HIP passes success after a fault too, if it calls back at all.
EXPORT int hipStreamAddCallback(Handle stream, void (*callback)(Handle, int, void *), void *data, unsigned) {
    static const bool calls_back_after_fault = setting("calls_back_after_fault", 1);
    CALL(add_callback(stream, Capturable::No, [=](Status status) {
        if (status == Status::Ok || calls_back_after_fault) callback(stream, 0, data);
    }));
}
EXPORT int hipEventElapsedTime(float *milliseconds, Handle start, Handle end) {
    CALL(*milliseconds = elapsed_milliseconds(start, end));
}

EXPORT int hipThreadExchangeStreamCaptureMode(int *mode) { CALL(*mode = exchange_capture_mode(*mode)); }
EXPORT int hipStreamBeginCapture(Handle stream, int mode) { CALL(begin_capture(stream, mode)); }
EXPORT int hipStreamIsCapturing(Handle stream, CaptureStatus *status) { CALL(*status = capture_status(stream)); }
EXPORT int hipStreamEndCapture(Handle stream, Handle *graph) { CALL(*graph = 0; *graph = end_capture(stream)); }
EXPORT int hipGraphGetNodes(Handle graph, Handle *nodes, size_t *count) { CALL(list_nodes(graph, nodes, count)); }
EXPORT int hipGraphNodeGetType(Handle, int *type) { CALL(*type = ALLOCATION_NODE); }
EXPORT int hipGraphDestroy(Handle graph) { RELEASE(graph, destroy_graph(graph)); }
EXPORT int hipGraphInstantiateWithFlags(Handle *out, Handle graph, uint64_t) { CALL(*out = instantiate_graph(graph)); }
EXPORT int hipGraphLaunch(Handle graph, Handle stream) { CALL(launch_graph(graph, stream)); }
EXPORT int hipGraphExecDestroy(Handle graph) { RELEASE(graph, destroy_executable_graph(graph)); }

EXPORT int hipModuleGetGlobal(Address *start, size_t *size, Handle module, const char *name) {
    CALL(Region global = find_global(module, name); *start = global.start; *size = global.size);
}
EXPORT int hipFuncSetCacheConfig(Handle kernel, int) { CALL(params_of(kernel)); }
EXPORT int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Handle kernel, int threads, size_t) {
    CALL(params_of(kernel); *blocks = THREADS_PER_PROCESSOR / threads);
}
EXPORT int hipModuleLaunchCooperativeKernel(Handle kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                            unsigned by, unsigned bz, unsigned shared_memory, Handle stream,
                                            void **args) {
    constexpr int TOO_LARGE = 720;
    CALL(if (uint64_t(gx) * gy * gz > PROCESSORS * (THREADS_PER_PROCESSOR / (bx * by * bz))) return TOO_LARGE;
         launch_within_limits(stream, kernel, {{gx, gy, gz}, {bx, by, bz}, shared_memory, args}); return 0);
}
