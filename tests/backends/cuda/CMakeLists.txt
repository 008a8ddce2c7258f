# The stand-in for the driver, NVRTC and cuBLAS. It is never installed, and has a folder of its own,
# which only these tests put on the loader's path.
if(TARGET equigrad-backend-cuda)
    # Its fibers switch stacks behind the sanitizers' backs.
    set(sanitizers "${EQUIGRAD_SANITIZE}")
    set(EQUIGRAD_SANITIZE "")
    add_library(cuda-emulator SHARED context.c fibers.c graph.c memory.c module.c nvrtc.c stream.c)
    equigrad_target(cuda-emulator)
    set(EQUIGRAD_SANITIZE "${sanitizers}")
    equigrad_embed(cuda-emulator prelude_source tests/backends/cuda/kernel_abi.h tests/backends/cuda/prelude.hpp)
    target_include_directories(cuda-emulator SYSTEM PUBLIC
        "${EQUIGRAD_CUDA_HEADERS}" "${EQUIGRAD_NVRTC_HEADERS}")
    target_link_libraries(cuda-emulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(cuda-emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${emulator_folder}")
    set(names libcuda.so.1 libnvrtc.so.12 libnvrtc.so.13)
    if(EXISTS "${EQUIGRAD_CUDA_HEADERS}/cublas_v2.h")
        target_sources(cuda-emulator PRIVATE cublas.c)
        list(APPEND names libcublas.so.12 libcublas.so.13)
    endif()
    foreach(name IN LISTS names)
        add_custom_command(TARGET cuda-emulator POST_BUILD COMMAND "${CMAKE_COMMAND}" -E
            create_symlink libcuda-emulator.so "${emulator_folder}/${name}")
    endforeach()
endif()

function(add_cuda_program name)
    if(NOT TARGET equigrad-backend-cuda)
        return()
    endif()
    add_executable(test_cuda_${name} test_${name}.c)
    equigrad_backend_target(test_cuda_${name})
    target_link_libraries(test_cuda_${name} PRIVATE test-support ${ARGN})
endfunction()

add_cuda_program(backend cuda-emulator)
add_cuda_program(building cuda-emulator)
add_cuda_program(emulator cuda-emulator)
add_cuda_program(sharing cuda-emulator)
add_cuda_program(ptx equigrad-cuda-compiler equigrad-backend-cuda-programs)

configuration(cuda cuda ${emulated})
add_suites(attention_kernels compiled product_kernels blas launch_lists any_op)
add_checks(cpu 16381 60)
add_fused_graphs(3)
add_configured_test(vendor_views env EQUIGRAD_BLAS=vendor $<TARGET_FILE:test_view_chains>)
add_configured_test(vendor "${CMAKE_CURRENT_SOURCE_DIR}/test_vendor.sh" ${tool})
add_configured_test(removed_barrier "${CMAKE_CURRENT_SOURCE_DIR}/test_removed_barrier.sh" ${tool})

configuration(cuda_reversed cuda ${emulated} EMULATOR_WARP_ORDER=reverse)
add_suites(attention_kernels ops order product_kernels)
add_checks(cpu 65521 60)

# These leak on purpose, as a broken context does, or call on NVRTC or PoCL, which leak too.
configuration(cuda cuda ${emulated} ASAN_OPTIONS=detect_leaks=0)
add_configured_test(ptx env -u LD_LIBRARY_PATH EQUIGRAD_BACKEND=cpu "${programs}/test_cuda_ptx")
add_configured_test(emulator env EQUIGRAD_BACKEND=cpu "${programs}/test_cuda_emulator")
add_configured_test(backend "${programs}/test_cuda_backend")
add_configured_test(building "${programs}/test_cuda_building")
add_configured_test(sharing "${programs}/test_cuda_sharing")
add_configured_test(missing "${CMAKE_CURRENT_SOURCE_DIR}/test_missing.sh" ${tool} "${emulator_folder}"
    "${CUDAToolkit_BIN_DIR}/..")
if(NOT EQUIGRAD_SANITIZE)
    add_configured_test(gpu_check "${CMAKE_CURRENT_SOURCE_DIR}/test_gpu_check.sh" "${PROJECT_BINARY_DIR}")
endif()
