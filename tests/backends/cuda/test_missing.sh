#!/usr/bin/env bash
# test_missing.sh EQUIGRAD EMULATOR_FOLDER TOOLKIT: whichever part of CUDA is missing, the message says so.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../../support/expect.sh"
equigrad=$1

# refused PATTERN [VARIABLE=VALUE...]
refused() {
    expect 2 "$1.*available: cpu:0" env "${@:2}" "$equigrad" check --backends cuda
    expect 0 '^cpu:0 ' env "${@:2}" "$equigrad" check --backends cpu --ops sin
}

expect 0 '^cuda:0 emulator' "$equigrad" check --backends auto --ops add_const

# A device that contracts is passed over, though the cache holds a pass under other flags.
if grep -qwE 'fma|asimd' /proc/cpuinfo; then
    contracting=(env NVRTC_APPEND_FLAGS=--fmad=true "$equigrad" check --ops add_const --trial 1)
    expect 0 '^cpu:0 ' "${contracting[@]}" --backends auto
    expect 1 'it contracts a multiply and an add' "${contracting[@]}" --backends cuda
fi

# No Python's packages are in sight but those that this test makes.
export PATH=/usr/bin:/bin HOME=$scratch VIRTUAL_ENV='' CONDA_PREFIX='' EQUIGRAD_SITE_PACKAGES=''

# The loader stops at an empty file, which so hides a real library further along its path.
mkdir "$scratch/no-driver" "$scratch/no-nvrtc"
touch "$scratch/no-driver/libcuda.so.1" "$scratch/no-nvrtc/libnvrtc.so."{12,13}
refused 'no CUDA driver was found' "LD_LIBRARY_PATH=$scratch/no-driver"
refused 'the CUDA driver found no device' CUDA_VISIBLE_DEVICES=
refused 'the CUDA driver is for CUDA 11.8' EMULATOR_DRIVER_VERSION=11080
refused 'no NVRTC was found' "LD_LIBRARY_PATH=$scratch/no-nvrtc:$2" CUDA_HOME=/nowhere

# pip's NVRTC is found in an active environment, beside a Python on the PATH, in the home folder,
# or in a folder that is named.
for folder in 12/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12 \
    13/.local/lib/python3.12/dist-packages/nvidia/cu13/lib/libnvrtc.so.13 \
    '{a,b} [c]/nvidia/cu13/lib/libnvrtc.so.13'; do
    mkdir -p "$scratch/${folder%/*}" "$scratch/12/bin"
    ln -s "$2/libnvrtc.so.13" "$scratch/$folder"
done
for setting in "VIRTUAL_ENV=$scratch/12" "PATH=$PATH:$scratch/12/bin" "HOME=$scratch/13" \
    "EQUIGRAD_SITE_PACKAGES=/nowhere:$scratch/{a,b} [c]"; do
    expect 0 '^cuda:0 +yes' env "LD_LIBRARY_PATH=$scratch/no-nvrtc:$2" CUDA_HOME=/nowhere "$setting" \
        "$equigrad" devices
done
refused 'no NVRTC was found' -C "$scratch" "LD_LIBRARY_PATH=$scratch/no-nvrtc:$2" CUDA_HOME=/nowhere VIRTUAL_ENV=12

# Only vendor products need cuBLAS.
mkdir "$scratch/no-cublas"
touch "$scratch/no-cublas/libcublas.so."{12,13}
without_cublas=(env "LD_LIBRARY_PATH=$scratch/no-cublas:$2" CUDA_HOME=/nowhere)
expect 0 'passed' "${without_cublas[@]}" "$equigrad" check --backends cuda --ops add_const
expect 2 'EQUIGRAD_BLAS=vendor: vendor products need cuBLAS.*libcublas-13' \
    "${without_cublas[@]}" EQUIGRAD_BLAS=vendor "$equigrad" check --backends cuda

expect 0 'passed' env EMULATOR_DRIVER_VERSION=12040 EMULATOR_CAPABILITY=89 \
    "$equigrad" check --backends cuda --ops add_const
expect 2 'the device is sm_61, but sm_70 or later' env EMULATOR_CAPABILITY=61 \
    "$equigrad" check --backends cuda
expect 2 'NVRTC 13.0 cannot compile for this device, which is sm_130' env EMULATOR_CAPABILITY=130 \
    "$equigrad" check --backends cuda

# The real NVRTC works from CUDA_HOME alone: it makes a cubin, which only the emulator cannot load.
mkdir "$scratch/only-driver"
ln -s "$2/libcuda.so.1" "$scratch/only-driver/"
loader=$(readelf -l "$equigrad" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
expect 2 'cuModuleLoadData failed' env "LD_LIBRARY_PATH=$scratch/only-driver" "CUDA_HOME=$3" \
    "EQUIGRAD_CACHE_DIR=$scratch/cache" \
    "$loader" --inhibit-cache "$equigrad" check --backends cuda
