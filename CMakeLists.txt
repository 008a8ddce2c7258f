cmake_minimum_required(VERSION 3.21)

file(STRINGS lib/include/equigrad/base.h version_line REGEX "define EG_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(equigrad VERSION ${version} LANGUAGES C
    DESCRIPTION "Differentiable tensor operations with the same bits on every backend")

option(EQUIGRAD_TOOL "Build the equigrad command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(EQUIGRAD_TESTS "Build the tests, if CUnit is found" ${PROJECT_IS_TOP_LEVEL})
option(EQUIGRAD_WERROR "Treat compiler warnings as errors" OFF)
set(EQUIGRAD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    add_compile_options(-O3) # the parent chose nothing, and the kernels are useless without it
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
include(GNUInstallDirs)
include(cmake/helpers.cmake)
find_package(Threads REQUIRED)

add_subdirectory(lib)
add_subdirectory(backends)
if(NOT CMAKE_CROSSCOMPILING)
    find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND)
    add_subdirectory(lib/mpi)
else()
    message(STATUS "Equigrad: no MPI, so no libequigrad-mpi")
endif()
add_subdirectory(lib/onnx)
include(cmake/package.cmake)

if(EQUIGRAD_TOOL)
    add_subdirectory(tools)
    add_subdirectory(examples)
endif()
if(EQUIGRAD_TOOL AND EQUIGRAD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
