// MinGW's <stdio.h>, less its own `printf`, which would conflict with that of streamexec/runtime.h.
#pragma GCC system_header

#pragma push_macro("printf")
#undef printf
#define printf __libc_printf
#include_next <stdio.h>
#pragma pop_macro("printf")
