# `equigrad bench`. Its peers are found at run time, so it links none of them.
add_library(equigrad-bench STATIC
    bench.c child_peers.c convolutions.c formulas.c host_peers.c json.c limits.c measure.c
    openblas_peer.c opencl_peer.c ours.c problem.c products.c resident.c statistics.c support.c
    table.c workloads.c
    models/dataset.c models/training.c models/measure_model.c models/sequences.c models/tree.c)
equigrad_target(equigrad-bench)
equigrad_embed(equigrad-bench pytorch_script tools/bench/pytorch_peer.py)
equigrad_embed(equigrad-bench pytorch_models tools/bench/pytorch_models.py)
target_include_directories(equigrad-bench PRIVATE ..)
target_link_libraries(equigrad-bench PRIVATE
    equigrad-harness example-text Threads::Threads m ${CMAKE_DL_LIBS})

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
    target_compile_definitions(equigrad-bench PRIVATE HAS_OPENCL)
    target_include_directories(equigrad-bench SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
endif()

add_executable(bench_growth growth.c)
equigrad_target(bench_growth)
target_link_libraries(bench_growth PRIVATE example-support equigrad-harness)

if(TARGET equigrad::mpi)
    add_executable(bench_ranks ranks.c)
    equigrad_target(bench_ranks)
    target_link_libraries(bench_ranks PRIVATE example-support equigrad::mpi)
endif()

add_executable(llama_limits llama_limits.c)
equigrad_target(llama_limits)
target_include_directories(llama_limits PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(llama_limits PRIVATE Threads::Threads)
