# Chooses a wheel's parts, and stops if one cannot be built. Other builds leave such a part out and
# say so, but pip shows no output from a build that succeeds.
option(EQUIGRAD_OPENCL "Put the opencl backend in the wheel" ON)
option(EQUIGRAD_CASE_FILES "Let the wheel's command read case files, with Jansson" ON)
option(EQUIGRAD_MPI "Put libequigrad-mpi in the wheel, which then needs this machine's MPI" OFF)

set(missing "")

# Adds `what` to the missing things unless all the variables that follow are true.
function(wheel_needs what)
    foreach(variable IN LISTS ARGN)
        if(NOT ${variable})
            set(missing "${missing}\n  ${what}" PARENT_SCOPE)
        endif()
    endforeach()
endfunction()

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
wheel_needs("Python's headers (python3-dev)" Python_FOUND)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
wheel_needs("xxHash's header (libxxhash-dev)" XXHASH_INCLUDE_DIR)

# pip's header serves even where there is a toolkit, so that every wheel is built from the same one.
set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
find_path(EQUIGRAD_CUDA_HEADERS cuda.h NO_CACHE HINTS ${EQUIGRAD_CUDA_INCLUDE_DIRS}
    PATH_SUFFIXES nvidia/cuda_runtime/include nvidia/cu13/include)
wheel_needs("cuda.h (pip install nvidia-cuda-runtime-cu12)" EQUIGRAD_CUDA_HEADERS)

if(EQUIGRAD_OPENCL)
    find_package(OpenCL 1.2 QUIET)
    wheel_needs("OpenCL's headers (ocl-icd-opencl-dev), or -C cmake.define.EQUIGRAD_OPENCL=OFF"
        OpenCL_FOUND)
else()
    set(CMAKE_DISABLE_FIND_PACKAGE_OpenCL ON)
endif()

# With static libraries, the wheel serves machines that lack them. Where a distribution has none,
# `auditwheel repair` can copy the shared ones in.
if(EQUIGRAD_ONNX)
    find_path(ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx)
    find_program(PROTOC_C protoc-c)
    find_library(PROTOBUF_C_LIBRARY NAMES libprotobuf-c.a protobuf-c)
    wheel_needs("protobuf-c and ONNX's schema (libprotobuf-c-dev protobuf-c-compiler libonnx-dev), \
or -C cmake.define.EQUIGRAD_ONNX=OFF" ONNX_SCHEMA_DIR PROTOC_C PROTOBUF_C_LIBRARY)
endif()
if(EQUIGRAD_CASE_FILES)
    find_path(JANSSON_INCLUDE_DIR jansson.h)
    find_library(JANSSON_LIBRARY NAMES libjansson.a jansson)
    wheel_needs("Jansson (libjansson-dev), or -C cmake.define.EQUIGRAD_CASE_FILES=OFF"
        JANSSON_INCLUDE_DIR JANSSON_LIBRARY)
else()
    set(JANSSON_LIBRARY OFF)
endif()

if(EQUIGRAD_MPI)
    find_package(MPI 3 QUIET COMPONENTS C)
    wheel_needs("MPI (libmpich-dev or libopenmpi-dev), which EQUIGRAD_MPI asks for" MPI_C_FOUND)
else()
    set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
endif()

if(missing)
    message(FATAL_ERROR "Equigrad cannot be built without:${missing}")
endif()
