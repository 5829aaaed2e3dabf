// The parts of libcu++ that are the standard library under another name.
#pragma once
#include <algorithm>
#include <limits>
#include <stdint.h>

namespace cuda {
namespace std {
using namespace ::std;
}
}
