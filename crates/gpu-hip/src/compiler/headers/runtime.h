// What nvcc and hipcc give every source, beyond what hipRTC declares itself.
#pragma once
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
