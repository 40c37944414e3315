// <stdio.h>. Device code has only printf.
#pragma once
#define EOF (-1)

namespace std {
using ::size_t; using ::printf;
}
