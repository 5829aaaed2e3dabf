// The small headers of libcu++ that are the standard library's under another name.
#pragma once
#include <assert.h>
#include <float.h>
#include <initializer_list>
#include <limits.h>
#include <stdlib.h>
#include <streamexec/cuda_std.h>
#include <utility>
