// The rewriter refuses any use of this namespace, at the user's own line.
#pragma once
#include "cuda_fp16.h"

namespace nvcuda {}
