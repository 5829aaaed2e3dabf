// hipRTC has no bfloat16 with CUDA's interface.
#pragma once
#include <streamexec/bf16.h>

#define __SE_ONE __nv_bfloat16
#define __SE_TWO __nv_bfloat162
#include <streamexec/extras16.h>
