#pragma once
#pragma GCC system_header
#include "cuda_fp16.h"

#define __SE_H __nv_bfloat16
#define __SE_H2 __nv_bfloat162
#define __SE_RAW __nv_bfloat16_raw
#define __SE_RAW2 __nv_bfloat162_raw
#define __SE_FORMAT __se::__brain16
#define __SE_N(before, after) before##bfloat16##after
#include "streamexec/float16.inc"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
__SE_FN __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 __a) { return {__a, __a}; }
