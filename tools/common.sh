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
    python3 -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
        2>/dev/null || need python3 python3-dev python3-venv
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

# configure FOLDER [CMAKE_OPTION...]. Make would start a process for each line of progress, which
# these scripts discard.
configure() {
    cmake -S . -B "$1" -DCMAKE_RULE_MESSAGES=OFF "${@:2}" >/dev/null
}

# build_targets FOLDER TARGET...
build_targets() {
    cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >/dev/null
}

# build_project [CMAKE_OPTION...]
build_project() {
    echo "Building in $build"
    configure "$build" "$@"
    build_targets "$build" all
}

# For CMake: as if the machine had no OpenCL headers and no CUDA toolkit.
without_sdks=(-DCMAKE_DISABLE_FIND_PACKAGE_{OpenCL,CUDAToolkit}"=ON")

# For the compiler, where speed is not what is checked: the CPU's kernels take several times as long
# to compile when their helpers are forced inline.
no_forced_inlining=-Dalways_inline=

# build_unoptimised COMPILER TARGET...: in $build/unoptimised/COMPILER, which several checks share.
build_unoptimised() {
    CC=$1 CFLAGS="-g -O0 $no_forced_inlining" configure "$build/unoptimised/$1" -DCMAKE_BUILD_TYPE=None \
        -DEQUIGRAD_TOOL=OFF -DMPI_EXECUTABLE_SUFFIX=.mpich "${without_sdks[@]}"
    build_targets "$build/unoptimised/$1" "${@:2}"
}
