// The one function of `bcryptprimitives.dll` that Rust's standard library needs, and Wine 8 lacks.
#include <windows.h>

#include <ntsecapi.h>

extern "C" __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T len) { return RtlGenRandom(bytes, len); }
