// Kernels get the device side from the prelude, and have no use for the host side.
#pragma once
#pragma GCC system_header
#include "streamexec/constants.h"

#include <limits.h>
#include <stddef.h>
