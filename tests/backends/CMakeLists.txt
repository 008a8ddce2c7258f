build_suites(cpu/test_large.c cpu/test_strips.c math/test_divide.c math/test_fma.c
    gpu/test_any_op.c gpu/test_attention_kernels.c
    gpu/test_blas.c gpu/test_compiled.c gpu/test_disk_cache.c gpu/test_launch_lists.c
    gpu/test_product_kernels.c gpu/test_prune.c)
if(TARGET test-heap)
    target_link_libraries(test_launch_lists PRIVATE test-heap ${CMAKE_DL_LIBS})
    target_compile_definitions(test_launch_lists PRIVATE HAS_TEST_HEAP)
endif()
target_compile_definitions(test_divide PRIVATE VECTOR_PORTABLE)
target_sources(test_prune PRIVATE ../../backends/gpu/prune.c)
target_sources(test_disk_cache PRIVATE ../../backends/gpu/disk_cache.c)

# Test-only backends, which are never installed.
set(host_sources ../../backends/cpu/attention.c ../../backends/cpu/byte_product.c
    ../../backends/cpu/host_memory.c ../../backends/cpu/product.c ../../backends/cpu/product_plan.c
    ../../backends/cpu/integers.c ../../backends/cpu/threads.c
    ../../lib/base/lock.c ../../lib/device/command_table.c $<TARGET_OBJECTS:equigrad-portable-integers>)
equigrad_module(faulty faulty.c ${host_sources} $<TARGET_OBJECTS:equigrad-portable>)
target_compile_definitions(equigrad-backend-faulty PRIVATE
    KERNELS=portable_kernels PRODUCTS=portable_products STORED_KERNELS=portable_stored
        ATTENTION=portable_attention "DEVICE_NAME=\"for tests\"")

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
file(STRINGS /proc/cpuinfo has_avx512 REGEX "avx512dq" LIMIT_COUNT 1)
if(SIMDE_INCLUDE_DIR AND NOT EQUIGRAD_SANITIZE AND NOT has_avx512)
    add_library(emulated-avx512 OBJECT ../../backends/cpu/kernels.c ../../backends/cpu/product_kernels.c
        ../../backends/cpu/stored_kernels.c ../../backends/cpu/attention_kernels.c
        ../../backends/cpu/convolution_kernels.c ../../backends/cpu/spatial_kernels.c
        ../../backends/cpu/update_kernels.c)
    equigrad_backend_target(emulated-avx512)
    target_include_directories(emulated-avx512 SYSTEM PRIVATE "${SIMDE_INCLUDE_DIR}")
    target_compile_definitions(emulated-avx512 PRIVATE
        VECTOR_AVX512 KERNELS=avx512_kernels PRODUCTS=avx512_products STORED_KERNELS=avx512_stored
        ATTENTION=avx512_attention UPDATES=avx512_updates CONVOLVE=avx512_convolve
        SPATIAL=avx512_spatial)
    target_compile_options(emulated-avx512 PRIVATE
        -O1 -w -Wno-psabi -include "${CMAKE_CURRENT_SOURCE_DIR}/cpu/emulated_avx512.h")
    equigrad_module(simde faulty.c ${host_sources} $<TARGET_OBJECTS:emulated-avx512>)
    target_compile_definitions(equigrad-backend-simde PRIVATE
        KERNELS=avx512_kernels PRODUCTS=avx512_products STORED_KERNELS=avx512_stored
        ATTENTION=avx512_attention "DEVICE_NAME=\"emulated AVX-512\"")
endif()

# The harness on the samples, the case files, a sample of all floats, the digest and random graphs.
# Those that would have a device compile many chains run unfused.
function(add_checks others stride graphs)
    if(backend MATCHES "^(opencl|cuda)$")
        set(unfused env EQUIGRAD_FUSION=never)
    endif()
    add_configured_test(digest ${unfused} ${tool} check --backends ${others},${backend} --against "${tests}/digest.txt")
    add_configured_test(fuzz ${unfused} ${tool} check --exact --backends ${others},${backend} --fuzz ${graphs})
    add_configured_test(check ${tool} check --exact --backends ${others},${backend})
    add_configured_test(cases ${tool} check --exact --backends ${others},${backend} --cases ${case_files})
    add_configured_test(sweep ${unfused} ${tool} check --exact --backends ${others},${backend} --stride ${stride})
endfunction()

# Each chain is compiled, so there are few.
function(add_fused_graphs count)
    add_configured_test(fused_graphs env EQUIGRAD_FUSION=always
        ${tool} check --exact --backends cpu,${backend} --fuzz ${count} --max-elements 70000)
endfunction()

configuration(cpu cpu)
add_suites(divide fma large strips blas)
add_checks(cpu:portable 4099 300)
add_fused_graphs(500)
add_configured_test(huge_tensor $<TARGET_FILE:huge_tensor> 3000017)
add_configured_test(small_blocks ${tool} check --exact --backends cpu,faulty
    --ops argmax,cumsum,sum,add,max,argmax_index,softmax)

configuration(cpu cpu EQUIGRAD_THREADS=3)
add_suites(disk_cache prune)

configuration(portable cpu EQUIGRAD_ISA=portable)
add_suites(convolution fusion ops order product stored view_chains)

file(STRINGS /proc/cpuinfo has_avx2 REGEX "avx2" LIMIT_COUNT 1)
if(has_avx2 AND has_avx512)
    configuration(avx2 cpu EQUIGRAD_ISA=avx2)
    add_suites(stored)
endif()

# Every instruction set that runs here, and whatever other devices there are.
configuration(every_device cpu ASAN_OPTIONS=detect_leaks=0)
add_configured_test(sweep ${tool} check --stride 65521)
set_tests_properties(every_device.sweep PROPERTIES RESOURCE_LOCK every_device)

if(NOT EQUIGRAD_SANITIZE AND NOT has_avx512)
    configuration(emulated_avx512 simde)
    add_suites(product)
    add_checks(cpu 65521 100)
endif()

add_subdirectory(opencl)
add_subdirectory(cuda)
