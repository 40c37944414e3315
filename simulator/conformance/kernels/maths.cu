// One kernel for each function of the maths library. A function of one argument ignores y.

#define APPLY(T, name, value)                             \
    KERNEL name(const T *xs, const T *ys, T *out) {       \
        const T x = xs[threadIdx.x], y = ys[threadIdx.x]; \
        (void)y;                                          \
        out[threadIdx.x] = value;                         \
    }
#define BOTH(name, ...) \
    APPLY(float, name##_f32, name##f(__VA_ARGS__)) APPLY(double, name##_f64, name(__VA_ARGS__))
#define FAST(name, ...) APPLY(float, fast_##name, __##name##f(__VA_ARGS__))

BOTH(sin, x) BOTH(cos, x) BOTH(tan, x) BOTH(sinpi, x)
BOTH(asin, x) BOTH(acos, x) BOTH(atan, x) BOTH(atan2, x, y)
BOTH(sinh, x) BOTH(cosh, x) BOTH(tanh, x) BOTH(asinh, x)
BOTH(exp, x) BOTH(exp2, x) BOTH(exp10, x) BOTH(expm1, x) BOTH(pow, x, y)
BOTH(log, x) BOTH(log2, x) BOTH(log10, x) BOTH(log1p, x)
BOTH(sqrt, x) BOTH(rsqrt, x) BOTH(cbrt, x) BOTH(hypot, x, y)
BOTH(erf, x) BOTH(erfc, x) BOTH(erfinv, x) BOTH(tgamma, x) BOTH(lgamma, x)
BOTH(fmod, x, y) BOTH(remainder, x, y) BOTH(nextafter, x, y) BOTH(fdim, x, y)
BOTH(round, x) BOTH(rint, x) BOTH(logb, x) BOTH(ldexp, x, int(fmin(fmax(double(y), -2e3), 2e3)))

FAST(sin, x) FAST(cos, x) FAST(exp, x) FAST(log, x) FAST(pow, x, y) FAST(saturate, x)
APPLY(float, fast_divide, __fdividef(x, y))
