#pragma once
#pragma GCC system_header
#include "streamexec/formats16.h"

#define __SE_H __half
#define __SE_H2 __half2
#define __SE_RAW __half_raw
#define __SE_RAW2 __half2_raw
#define __SE_FORMAT __se::__binary16
#define __SE_N(before, after) before##half##after
#include "streamexec/float16.inc"

typedef __half half;
typedef __half2 half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;
__SE_FN __half2 __half2half2(__half __a) { return {__a, __a}; }
