// What driver 12.4 adds.
#include "entry.h"

static void param_info(Handle kernel, size_t index, size_t *offset, size_t *size) {
    const std::vector<Param> &params = params_of(kernel);
    // This is the only way to learn the count, so it is no cause for complaint.
    if (index >= params.size()) throw Status::InvalidValue;
    *offset = params[index].offset;
    if (size) *size = params[index].size;
}

EXPORT int cuFuncGetParamInfo(Handle kernel, size_t index, size_t *offset, size_t *size) {
    CALL(param_info(kernel, index, offset, size));
}
EXPORT int cuFuncLoad(Handle kernel) { CALL(params_of(kernel)); }
