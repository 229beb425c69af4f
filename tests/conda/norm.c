// Uses a library that only the environment has.
double cblas_dnrm2(int n, const double* x, int stride);

double norm(const double* x, int n) { return cblas_dnrm2(n, x, 1); }
