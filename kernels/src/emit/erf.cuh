// The rational approximation that the native back end uses. CUDA's own `erf` is bound by
// instructions: it spends two on each coefficient, where one in constant memory needs none.
template <int N> __device__ __forceinline__ double polynomial(const double (&c)[N], double x) {
    double sum = c[N - 1];
#pragma unroll
    for (int i = N - 2; i >= 0; i--) sum = fma(sum, x, c[i]);
    return sum;
}
__device__ __forceinline__ double rational_erf(double x) {
    const double a = fabs(x) > 6.0 ? 6.0 : fabs(x), z = a * a;
    const double p = polynomial(ERF_P, z) * a, q = polynomial(ERF_Q, z);
    const double gap = fma(p, -0.5, q), product = p * q;
    return copysign(product / fma(gap, gap, product), x);
}
