#ifdef __SE_HIP_TYPES
#include <streamexec/hip_half.h>
#else
#include <streamexec/fp16.h>
#endif
