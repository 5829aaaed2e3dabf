#pragma once
#include <stddef.h>

// The compiler declares all of stdlib.h, stdio.h and string.h that a kernel can call.
namespace std {
using ::abs;
using ::free;
using ::labs;
using ::llabs;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
}

// The C library's stdlib.h brings these along, and kernels rely on it.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
