# `equigrad bench`. Its peers are found at run time, so it links none of them.
add_library(equigrad-bench STATIC
    bench.c formulas.c host_peers.c json.c limits.c measure.c opencl_peer.c ours.c problem.c
    pytorch_peer.c resident.c statistics.c support.c table.c workloads.c)
target_sources(equigrad-bench PRIVATE convolutions.c openblas_peer.c products.c)
equigrad_target(equigrad-bench)
equigrad_embed(equigrad-bench pytorch_script tools/bench/pytorch_peer.py)
target_include_directories(equigrad-bench PRIVATE ..)
target_link_libraries(equigrad-bench PRIVATE equigrad-harness Threads::Threads m ${CMAKE_DL_LIBS})

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
    target_compile_definitions(equigrad-bench PRIVATE HAS_OPENCL)
    target_include_directories(equigrad-bench SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
endif()
