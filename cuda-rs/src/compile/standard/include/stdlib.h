// <stdlib.h>: the part that device code can use.
#pragma once
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

namespace std {
using ::size_t; using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs;
}
