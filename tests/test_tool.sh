#!/usr/bin/env bash
# test_tool.sh EQUIGRAD: the command's exit codes and messages, and that its check can fail.
set -eu
# shellcheck source=tests/expect.sh
. "$(dirname "$0")/expect.sh"
equigrad=$1

expect 0 '^equigrad [0-9.]+, numerics version' "$equigrad" --version
expect 0 '^Usage' "$equigrad" check --help
expect 2 '^Usage' "$equigrad"
expect 2 'unknown command "chek"' "$equigrad" chek
expect 2 'unknown option "--fast"' "$equigrad" check --fast
expect 2 'unknown op "sine"' "$equigrad" check --ops sine
expect 2 '--ops needs a value' "$equigrad" check --ops --exhaustive
expect 2 '--backends names none' "$equigrad" check --backends ,
expect 2 '--stride is "0"' "$equigrad" check --stride 0
expect 2 'unknown backend; available: cpu:0' "$equigrad" check --backends cpu,vulkan
expect 2 'cumsum is not a function of one number' "$equigrad" check --ops sin,cumsum --stride 1000
expect 2 'EQUIGRAD_THREADS is "many"' env EQUIGRAD_THREADS=many "$equigrad" check

mkdir "$scratch/vendors"
without_opencl=(env "OCL_ICD_VENDORS=$scratch/vendors" OCL_ICD_FILENAMES= CUDA_VISIBLE_DEVICES=)
no_opencl='no OpenCL platform was found|no opencl module'
expect 0 '^cpu:0 +yes' "${without_opencl[@]}" "$equigrad" devices
expect 0 "^opencl .*missing: .*($no_opencl)" "${without_opencl[@]}" "$equigrad" devices
expect 2 "($no_opencl).*available: cpu:0" "${without_opencl[@]}" "$equigrad" check --backends cpu,opencl
expect 0 '^opencl is not checked' "${without_opencl[@]}" "$equigrad" check --ops sin
expect 0 '^cpu:0 ' "${without_opencl[@]}" "$equigrad" check --backends auto --ops sin

# with_fault FAULT OPS [OPTION]
with_fault() {
    EQUIGRAD_TEST_FAULT=$1 "$equigrad" check --backends=cpu,faulty --ops="$2" "${@:3}"
}
expect 0 '^cosh .* same$' with_fault '' cosh
expect 1 '^cosh .* DIFFER$' with_fault ulp cosh
expect 1 'value, element 16 \(input .*\): the bits are' with_fault ulp cosh
expect 1 '^cosh .* WRONG' with_fault unwritten cosh
expect 1 '^sinh .* WRONG' with_fault unwritten sinh
expect 1 '^cumsum .* WRONG' with_fault carry cumsum
expect 0 'flushes subnormals, so it is held to the error bounds' with_fault flush atan,mul_const
expect 0 'subnormal inputs skipped' with_fault flush atan,mul_const
expect 1 '^MISMATCH: faulty:0 is not bit-exact' with_fault flush atan --exact
