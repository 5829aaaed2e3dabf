/* The C ABI of streamexec. Link with -lstreamexec_c.
 *
 * An image is a compiler's complete output for the device: a cubin, a fatbin, PTX that ends in NUL, an
 * AMD code object or bundle, or a host library from `streamexec compile`. Every function can be
 * called from any thread. */
#ifndef STREAMEXEC_H
#define STREAMEXEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Status codes, numbered as in Abseil and TensorFlow. More may be added. */
enum {
    STREAMEXEC_OK = 0,
    STREAMEXEC_UNKNOWN = 2,
    STREAMEXEC_INVALID_ARGUMENT = 3,
    STREAMEXEC_NOT_FOUND = 5,
    STREAMEXEC_OUT_OF_MEMORY = 8,
    STREAMEXEC_FAILED_PRECONDITION = 9,
    STREAMEXEC_UNSUPPORTED = 12,
    STREAMEXEC_DEVICE_FAULT = 13,
    STREAMEXEC_UNAVAILABLE = 14
};

/* The message of this thread's latest failure, or NULL. It is valid until the thread's next one. */
const char* streamexec_last_error(void);

/* ---- Contexts ---- */

/* A device, a stream, a module cache and the first error. After an error it queues nothing more. */
typedef struct streamexec_context streamexec_context;

/* `device` is such as "cuda:0" or "host", or NULL for the default. On failure *out is NULL. */
int streamexec_context_create(const char* device, streamexec_context** out);
/* Waits for the queued work, and returns the code of the first error. */
int streamexec_context_synchronize(streamexec_context* ctx);
/* Returns the code of the first error, without waiting. Unless `message` is NULL, *message is set to
 * that error's text, or to NULL. The text is valid as long as the context. */
int streamexec_context_error(streamexec_context* ctx, const char** message);
/* Queues a copy between ranges that do not overlap. If either is pageable host memory, the copy has
 * finished with that memory when the call returns. */
int streamexec_context_copy(streamexec_context* ctx, void* to, const void* from, size_t bytes);
/* Describes the device and each loaded module. The text is valid until this function is next called
 * on the same context. */
const char* streamexec_context_describe(streamexec_context* ctx);
/* Waits, frees the context's memory and unloads its modules. NULL is ignored. */
void streamexec_context_destroy(streamexec_context* ctx);

/* ---- TensorFlow's kernel generator: `ctx` is a streamexec_context ---- */

/* Modules are cached by the address `module_blob`, so the image there must not change while the
 * context lives. `params` holds a pointer to the value of each parameter. */
void _mlir_ciface_tf_launch_kernel(void* ctx, void* module_blob, char* kernel_name, intptr_t gridX,
                                   intptr_t gridY, intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                                   intptr_t blockZ, void** params);
/* Returns device memory, or NULL after an error. An input's buffer is never reused for the result, so
 * the last three arguments are ignored. */
void* _mlir_ciface_tf_alloc(void* ctx, size_t num_elements, size_t element_size, int32_t output_index,
                            int32_t num_candidates, int32_t* candidate_input_indices);
void _mlir_ciface_tf_dealloc(void* ctx, void* ptr);
void _mlir_ciface_tf_report_error(void* ctx, int32_t error_code, char* message);

/* ---- MLIR's GPU runtime: a failure is printed, and gives NULL ---- */

/* Chooses this thread's device among those of the default device's backend. */
void mgpuSetDefaultDevice(int32_t device);

void* mgpuModuleLoad(void* image, size_t bytes);
void* mgpuModuleLoadJIT(void* ptx, int level);
void mgpuModuleUnload(void* module);
void* mgpuModuleGetFunction(void* module, const char* name);

/* `extra` must be NULL. */
void mgpuLaunchKernel(void* function, intptr_t gridX, intptr_t gridY, intptr_t gridZ, intptr_t blockX,
                      intptr_t blockY, intptr_t blockZ, int32_t shared_bytes, void* stream,
                      void** params, void** extra, size_t param_count);
void mgpuLaunchClusterKernel(void* function, intptr_t clusterX, intptr_t clusterY, intptr_t clusterZ,
                             intptr_t gridX, intptr_t gridY, intptr_t gridZ, intptr_t blockX,
                             intptr_t blockY, intptr_t blockZ, int32_t shared_bytes, void* stream,
                             void** params, void** extra);

/* Wherever a stream is taken, NULL stands for a default stream of this thread's device. */
void* mgpuStreamCreate(void);
void mgpuStreamDestroy(void* stream);
void mgpuStreamSynchronize(void* stream);
void mgpuStreamWaitEvent(void* stream, void* event);

void* mgpuEventCreate(void);
void mgpuEventDestroy(void* event);
void mgpuEventSynchronize(void* event);
void mgpuEventRecord(void* event, void* stream);

void* mgpuMemAlloc(uint64_t bytes, void* stream, bool host_shared);
void mgpuMemFree(void* ptr, void* stream);
void mgpuMemcpy(void* to, void* from, size_t bytes, void* stream);
void mgpuMemset32(void* to, uint32_t value, size_t count, void* stream);
void mgpuMemset16(void* to, uint16_t value, size_t count, void* stream);

/* MLIR's descriptor of an array with one axis. One of rank N has N sizes and then N strides. */
typedef struct {
    void* allocated;
    void* aligned;
    int64_t offset, size, stride;
} streamexec_memref_1d;

void mgpuMemHostRegister(void* ptr, uint64_t bytes);
void mgpuMemHostUnregister(void* ptr);
void mgpuMemHostRegisterMemRef(int64_t rank, void* descriptor, int64_t element_bytes);
void mgpuMemHostUnregisterMemRef(int64_t rank, void* descriptor, int64_t element_bytes);
streamexec_memref_1d mgpuMemGetDeviceMemRef1dFloat(float* allocated, float* aligned, int64_t offset,
                                                   int64_t size, int64_t stride);
streamexec_memref_1d mgpuMemGetDeviceMemRef1dInt32(int32_t* allocated, int32_t* aligned,
                                                   int64_t offset, int64_t size, int64_t stride);

#ifdef __cplusplus
}
#endif

#endif
