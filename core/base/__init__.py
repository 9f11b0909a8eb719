"""What every step needs: errors, checks, results, options, progress and compiled kernels."""
