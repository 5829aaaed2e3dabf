// cuda::std::array and cuda::std::tuple.
#pragma once
#include <array>
#include <streamexec/cuda_std.h>
#include <tuple>
