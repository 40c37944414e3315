// <string.h>: the part that device code can use.
#pragma once
namespace std {
using ::size_t; using ::memcpy; using ::memset;
}
