// The forms that the header of CUDA 13 picks, and that a binding for older drivers must not.
#include "entry.h"

#define NEW_FORM(name) \
    EXPORT int name() { CALL(refuse(Status::InvalidValue, "this form takes other parameters, or is not in 11.8")); }
NEW_FORM(cuCtxGetDevice_v2)
NEW_FORM(cuCtxSynchronize_v2)
NEW_FORM(cuEventElapsedTime_v2)
// It picks among the forms by a version number.
NEW_FORM(cuGetProcAddress_v2)
