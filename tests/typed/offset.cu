#include "base.cuh"

template <class T> __global__ void offset(T* y) { *y += BASE + STEP; }
