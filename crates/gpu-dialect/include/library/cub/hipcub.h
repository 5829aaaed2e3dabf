// HIP's name for CUB.
#pragma once
#include <cub/cub.cuh>

namespace hipcub = cub;
