// The system's <math.h>, less what this folder's <cmath> leaves out.
#pragma GCC system_header

#ifndef __SE_MATH_H
#define __SE_MATH_H
#include <cmath>
#endif
#include_next <math.h>
