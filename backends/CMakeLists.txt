# cpu and reference are part of the library.
add_library(equigrad-host-backends OBJECT
    cpu/cpu.c cpu/host_memory.c cpu/threads.c reference/reference.c)
equigrad_backend_target(equigrad-host-backends)
target_sources(equigrad PRIVATE $<TARGET_OBJECTS:equigrad-host-backends>)

function(add_instruction_set name)
    string(TOUPPER ${name} constant)
    add_library(equigrad-${name} OBJECT cpu/kernels.c)
    equigrad_backend_target(equigrad-${name})
    target_compile_definitions(equigrad-${name} PRIVATE VECTOR_${constant} RUN=run_${name})
    target_compile_options(equigrad-${name} PRIVATE ${ARGN})
    target_sources(equigrad PRIVATE $<TARGET_OBJECTS:equigrad-${name}>)
endfunction()

add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    add_instruction_set(avx2 -mavx2 -mfma)
    add_instruction_set(avx512 -mavx512f -mavx512dq -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    add_instruction_set(neon)
endif()

include(math/sources.cmake)
list(TRANSFORM MATH_SOURCES PREPEND backends/math/)

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
    equigrad_module(opencl
        gpu/disk_cache.c opencl/devices.c opencl/launch.c opencl/opencl.c opencl/program.c)
    target_link_libraries(equigrad-backend-opencl PRIVATE OpenCL::OpenCL)
    equigrad_embed(equigrad-backend-opencl opencl_common_source
        cl_kernels/dialect.cl cl_kernels/lanes.cl lib/device/layout.h backends/loops/unit.h)
    equigrad_embed(equigrad-backend-opencl opencl_map_source
        ${MATH_SOURCES} backends/loops/cursor.h cl_kernels/map.cl)
    equigrad_embed(equigrad-backend-opencl opencl_lines_source
        backends/loops/sum.h backends/loops/scan.h backends/loops/argmax.h
        cl_kernels/units.cl cl_kernels/teams.cl)
    add_dependencies(equigrad equigrad-backend-opencl)
    install(TARGETS equigrad-backend-opencl LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
else()
    message(STATUS "Equigrad: no OpenCL headers and loader, so no opencl backend")
endif()
