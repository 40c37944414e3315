// <time.h>: the part that device code can use.
#pragma once
typedef long time_t;

namespace std {
using ::size_t; using ::clock_t; using ::time_t; using ::clock;
}
