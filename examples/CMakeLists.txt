# The benchmark reads its data with these too.
add_library(example-text STATIC support/memory.c support/text.c support/treebank.c)
equigrad_target(example-text)
target_include_directories(example-text INTERFACE .)

add_library(example-support STATIC support/program.c support/training.c)
equigrad_target(example-support)
target_link_libraries(example-support PUBLIC example-text equigrad::equigrad)
target_include_directories(example-support SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")

function(add_example name)
    add_executable(${name} ${name}.c ${ARGN})
    equigrad_target(${name})
    target_link_libraries(${name} PRIVATE example-support)
endfunction()

foreach(example IN ITEMS check_model lm quantised_fit tagger tree xor)
    add_example(${example})
endforeach()
target_link_libraries(lm PRIVATE m) # to print a perplexity

if(TARGET equigrad::mpi)
    add_example(parallel)
    target_link_libraries(parallel PRIVATE equigrad::mpi)
endif()

find_package(ZLIB 1.2.9 QUIET)
if(ZLIB_FOUND)
    add_example(fashion support/images.c)
    target_link_libraries(fashion PRIVATE ZLIB::ZLIB)
else()
    message(STATUS "Equigrad: no zlib, so no fashion example")
endif()

add_subdirectory(llama)

# This reads its tokenizer with llama's helpers for files and JSON.
if(TARGET llama-model AND TARGET equigrad::onnx)
    add_executable(embed embed/main.c embed/wordpiece.c)
    equigrad_target(embed)
    target_link_libraries(embed PRIVATE llama-model equigrad::onnx)
else()
    message(STATUS "Equigrad: no llama example or no libequigrad-onnx, so no embed example")
endif()
