# shellcheck shell=bash
# What tools/run, tools/test and .ci/run share. They work from the project's root.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build=${BUILD_DIR:-build}

# need PACKAGE...: installs those of these Debian or Ubuntu packages that are missing.
need() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. You may need: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    echo "Installing missing packages with apt-get: ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "That needs root, and there is no sudo. Install them, then run this again." >&2
            return 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts the Python packages of .ci/requirements.txt in build/python, and that first in PATH.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || need python3 python3-venv
    if ! cmp -s .ci/requirements.txt build/python/requirements.txt; then
        echo "Installing Python packages in build/python"
        python3 -m venv build/python &&
            build/python/bin/pip install --quiet --disable-pip-version-check -r .ci/requirements.txt &&
            cp .ci/requirements.txt build/python/ || return
    fi
    PATH=$PWD/build/python/bin:$PATH
}

# What libequigrad-onnx needs.
for_onnx=(libprotobuf-c-dev protobuf-c-compiler libonnx-dev)

# What every build needs, with PoCL if the machine has no OpenCL driver at all.
need_to_build() {
    local driver=()
    compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || driver=(pocl-opencl-icd)
    need gcc libc6-dev make cmake ocl-icd-opencl-dev libjansson-dev libxxhash-dev libpcre2-dev libutf8proc-dev \
        "${for_onnx[@]}" "${driver[@]}"
}

# build_project [CMAKE_OPTION...]
build_project() {
    echo "Building in $build"
    cmake -S . -B "$build" "$@" >/dev/null
    cmake --build "$build" --parallel "$(nproc)" >/dev/null
}

# For CMake: as if the machine had no OpenCL headers and no CUDA toolkit.
# shellcheck disable=SC2034 # the scripts use it
without_sdks=(-DCMAKE_DISABLE_FIND_PACKAGE_{OpenCL,CUDAToolkit}"=ON")
