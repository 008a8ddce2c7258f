#!/usr/bin/env bash
# test_no_clblast.sh EQUIGRAD: only vendor products need CLBlast, and only `opencl` needs the ICD
# loader. Each says where to get what it lacks.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../../support/expect.sh"

# The loader stops at an empty file, which so hides the real library.
touch "$scratch/libclblast.so.1"
check=(env "LD_LIBRARY_PATH=$scratch" "$1" check --backends opencl --ops add_const --max-elements 1)
expect 0 passed "${check[@]}"
EQUIGRAD_BLAS=vendor expect 2 'vendor products need CLBlast, from the package libclblast1' "${check[@]}"

touch "$scratch/libOpenCL.so.1"
expect 2 'no OpenCL loader was found: install ocl-icd-libopencl1.*available: cpu:0' "${check[@]}"
