#include <stddef.h>
#include <nvJitLink.h>
