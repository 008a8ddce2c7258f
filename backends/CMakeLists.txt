# cpu and reference are part of the library.
add_library(equigrad-host-backends OBJECT
    cpu/attention.c cpu/cpu.c cpu/host_memory.c cpu/integers.c cpu/product.c cpu/product_plan.c
    cpu/replay.c cpu/tape.c
    cpu/threads.c reference/attention.c reference/convolution.c
    reference/integers.c reference/positions.c reference/reference.c reference/rows.c reference/stored.c
    reference/spatial.c reference/update.c reference/windows.c)
target_sources(equigrad-host-backends PRIVATE cpu/byte_product.c reference/affine.c)
equigrad_backend_target(equigrad-host-backends)
target_sources(equigrad PRIVATE $<TARGET_OBJECTS:equigrad-host-backends>)

# Compiles the CPU's kernels for one instruction set.
function(add_cpu_kernels target vectors)
    cmake_parse_arguments(PARSE_ARGV 2 own "" "" "SOURCES;DEFINITIONS;OPTIONS")
    string(TOUPPER ${vectors} constant)
    # Clang takes many minutes to instrument these, and the fuzzers are after the readers.
    if(EQUIGRAD_SANITIZE MATCHES fuzzer)
        set(EQUIGRAD_SANITIZE "")
    endif()
    add_library(${target} OBJECT ${own_SOURCES})
    equigrad_backend_target(${target})
    target_compile_definitions(${target} PRIVATE VECTOR_${constant} ${own_DEFINITIONS})
    target_compile_options(${target} PRIVATE ${own_OPTIONS})
    target_sources(equigrad PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

function(add_instruction_set name)
    add_cpu_kernels(equigrad-${name} ${name} OPTIONS ${ARGN}
        SOURCES cpu/attention_kernels.c cpu/kernels.c cpu/product_kernels.c cpu/stored_kernels.c
            cpu/convolution_kernels.c cpu/spatial_kernels.c cpu/update_kernels.c
        DEFINITIONS KERNELS=${name}_kernels PRODUCTS=${name}_products STORED_KERNELS=${name}_stored
            ATTENTION=${name}_attention SPATIAL=${name}_spatial UPDATES=${name}_updates
            CONVOLVE=${name}_convolve)
endfunction()

function(add_integer_products name vectors)
    add_cpu_kernels(equigrad-${name}-integers ${vectors} OPTIONS ${ARGN}
        SOURCES cpu/byte_kernels.c cpu/integer_kernels.c
        DEFINITIONS BYTES=${name}_bytes INTEGERS=${name}_integers)
endfunction()

add_instruction_set(portable)
add_integer_products(portable portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(avx2 -mavx2 -mfma -mf16c)
    # Unoptimised, GCC 12 warns of its own macros.
    set(avx512 -mavx512f -mavx512dq -mfma -Wno-sign-conversion)
    add_instruction_set(avx2 ${avx2})
    add_instruction_set(avx512 ${avx512})
    add_integer_products(avx2 avx2 ${avx2})
    add_integer_products(avx2_vnni avx2 ${avx2} -mavxvnni)
    add_integer_products(avx512_vnni avx512 ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    add_instruction_set(neon)
    add_integer_products(neon neon)
    add_integer_products(neon_dot neon -march=armv8.2-a+dotprod)
endif()

include(math/sources.cmake)
list(TRANSFORM MATH_SOURCES PREPEND backends/math/)

# A module that compiles kernels at run time. DIALECT and what follows list its own kernel files.
function(add_gpu_module name)
    cmake_parse_arguments(PARSE_ARGV 1 own "" "" "SOURCES;DIALECT;UPDATE;MAP;LINES;PRODUCT;CONVOLUTION;JOINED")
    set(module equigrad-backend-${name})
    equigrad_module(${name} ${own_SOURCES} gpu/build.c gpu/parallel_build.c gpu/disk_cache.c gpu/dispatch.c
        gpu/environment.c gpu/kernel_table.c gpu/replay.c gpu/staging.c
        gpu/product.c gpu/top.c gpu/verdict.c ../lib/base/atomic_file.c)
    add_library(${module}-programs OBJECT
        gpu/launch.c gpu/move_launch.c gpu/process.c gpu/program.c gpu/prune.c
        ../lib/device/command_table.c)
    equigrad_backend_target(${module}-programs)
    equigrad_embed(${module}-programs common_source
        ${own_DIALECT} lib/device/spatial_layout.h backends/loops/parameters.h backends/loops/task.h)
    equigrad_embed(${module}-programs math_source ${MATH_SOURCES})
    equigrad_embed(${module}-programs map_source backends/loops/cursor.h ${own_MAP})
    equigrad_embed(${module}-programs math_loops_source backends/loops/lstm.h backends/loops/team.h
        backends/loops/rms_norm.h backends/loops/row_passes.h backends/loops/rows.h
        backends/loops/rotary.h
        backends/loops/epilogue.h
        backends/loops/stored_rows.h backends/loops/conversion.h)
    equigrad_embed(${module}-programs attention_source
        backends/loops/attention_head.h backends/loops/attention.h)
    target_sources(${module}-programs PRIVATE gpu/attention.c)
    equigrad_embed(${module}-programs attention_groups_source
        backends/loops/attention_head.h backends/loops/attention_grid.h
        backends/loops/attention_group.h backends/loops/attention_by_rows.h
        backends/loops/attention_tile.h backends/loops/attention_by_tiles.h)
    equigrad_embed(${module}-programs update_source lib/device/update_layout.h
        backends/loops/workers.h backends/loops/entry_sums.h backends/loops/joint_norm.h
        backends/loops/update_rules.h backends/loops/update.h ${own_UPDATE}
        backends/loops/update_entry_points.h)
    equigrad_embed(${module}-programs lines_source
        backends/loops/sum.h backends/loops/scan.h backends/loops/column.h
        backends/loops/argmax.h backends/loops/move.h
        backends/loops/positions.h backends/loops/philox.h backends/loops/windows.h
        backends/loops/move_grid.h backends/loops/move_threads.h backends/loops/window_threads.h
        backends/loops/top.h backends/loops/top_grid.h backends/loops/top_group.h
        backends/loops/spatial_task.h backends/loops/pool.h backends/loops/resample.h
        backends/loops/join.h backends/loops/index_check.h
        backends/loops/integer_math.h backends/loops/integers.h
        backends/loops/entry_points.h ${own_LINES})
    equigrad_embed(${module}-programs convolution_source backends/loops/convolution_grid.h
        backends/loops/convolution_runs.h backends/loops/convolution_task.h ${own_CONVOLUTION}
        backends/loops/convolution_threads.h)
    target_sources(${module}-programs PRIVATE gpu/matvec.c)
    equigrad_embed(${module}-programs joined_source backends/loops/append.h backends/loops/matvec_grid.h
        backends/loops/matvec.h backends/loops/matvec_groups.h backends/loops/matvec_transposed.h
        backends/loops/matvec_plain.h backends/loops/matvec_integers.h ${own_JOINED}
        backends/loops/matvec_entry.h backends/loops/integer_tiles.h)
    equigrad_embed(${module}-programs affine_source lib/device/affine_layout.h
        backends/loops/stored_rows.h backends/loops/workers.h backends/loops/quantize.h
        backends/loops/matvec_grid.h backends/loops/byte_tiles.h)
    target_sources(${module}-programs PRIVATE gpu/product_kernels.c)
    equigrad_embed(${module}-programs product_source backends/loops/epilogue.h
        backends/loops/product_pass.h backends/loops/product_tile.h backends/loops/product_panel.h
        backends/loops/product_group.h ${own_PRODUCT})
    target_link_libraries(${module} PRIVATE ${module}-programs)
    add_dependencies(equigrad ${module})
    install(TARGETS ${module} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
    add_gpu_module(opencl
        SOURCES opencl/cache_key.c opencl/clblast.c opencl/devices.c opencl/launch.c opencl/loader.c
            opencl/memory.c opencl/opencl.c opencl/program.c opencl/sharing.c opencl/trial.c
            opencl/tuning.c opencl/variables.c
        DIALECT cl_kernels/dialect.cl cl_kernels/fma.cl cl_kernels/lanes.cl lib/device/layout.h
            cl_kernels/kernel.cl
        PRODUCT cl_kernels/product_core.cl cl_kernels/product.cl
        JOINED cl_kernels/matvec_core.cl cl_kernels/integer_core.cl
        CONVOLUTION cl_kernels/convolution_core.cl
        MAP cl_kernels/map.cl
        UPDATE cl_kernels/update.cl
        LINES cl_kernels/cooperative.cl)
    equigrad_embed(equigrad-backend-opencl trial_source cl_kernels/trial.cl)
    target_include_directories(equigrad-backend-opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
    target_link_libraries(equigrad-backend-opencl PRIVATE ${CMAKE_DL_LIBS})
else()
    message(STATUS "Equigrad: no OpenCL headers and loader, so no opencl backend")
endif()

# The module needs only cuda.h, and finds the driver and NVRTC at run time. The tests' emulator also
# needs nvrtc.h.
set(EQUIGRAD_CUDA_INCLUDE_DIRS "" CACHE STRING "Folders with cuda.h and nvrtc.h, if no toolkit has them")
if(NOT CMAKE_CROSSCOMPILING)
    find_package(CUDAToolkit 12 QUIET)
endif()
set(cuda_folders ${EQUIGRAD_CUDA_INCLUDE_DIRS})
if(CUDAToolkit_FOUND)
    list(PREPEND cuda_folders ${CUDAToolkit_INCLUDE_DIRS})
endif()
find_path(EQUIGRAD_CUDA_HEADERS cuda.h HINTS ${cuda_folders} NO_DEFAULT_PATH)
find_path(EQUIGRAD_NVRTC_HEADERS nvrtc.h HINTS ${cuda_folders} NO_DEFAULT_PATH)
if(EQUIGRAD_CUDA_HEADERS AND (EQUIGRAD_NVRTC_HEADERS OR NOT EQUIGRAD_TESTS))
    add_gpu_module(cuda
        SOURCES cuda/context.c cuda/cublas.c cuda/cuda.c cuda/graph.c cuda/launch.c cuda/memory.c
            cuda/sharing.c
        DIALECT cuda_kernels/dialect.cu lib/device/layout.h cuda_kernels/quad.cu
        PRODUCT cuda_kernels/product.cu
        JOINED cuda_kernels/matvec.cu
        MAP cuda_kernels/map.cu
        UPDATE cuda_kernels/update.cu
        LINES cuda_kernels/cooperative.cu)
    add_library(equigrad-cuda-compiler OBJECT cuda/compiler.c cuda/driver.c cuda/toolkit.c cuda/variables.c)
    equigrad_backend_target(equigrad-cuda-compiler)
    target_include_directories(equigrad-cuda-compiler SYSTEM PUBLIC "${EQUIGRAD_CUDA_HEADERS}")
    target_link_libraries(equigrad-cuda-compiler PUBLIC ${CMAKE_DL_LIBS})
    target_link_libraries(equigrad-backend-cuda PRIVATE equigrad-cuda-compiler)
else()
    message(STATUS "Equigrad: no cuda.h and nvrtc.h of toolkit 12 or later, so no cuda backend")
endif()
