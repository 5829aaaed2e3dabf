#pragma once
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef decltype((char*)0 - (char*)0) int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef decltype(sizeof 0) uint64_t;
