find_path(JANSSON_INCLUDE_DIR jansson.h)
find_path(PCRE2_INCLUDE_DIR pcre2.h)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
find_library(JANSSON_LIBRARY jansson)
find_library(PCRE2_LIBRARY pcre2-8)
find_library(UTF8PROC_LIBRARY utf8proc)
foreach(package IN ITEMS JANSSON PCRE2 UTF8PROC)
    if(NOT ${package}_INCLUDE_DIR OR NOT ${package}_LIBRARY)
        message(STATUS "Equigrad: no ${package}, so no llama example")
        return()
    endif()
endforeach()

# The model is apart from the commands, so that a test can run it.
add_library(llama-model STATIC
    model.c frequencies.c weights.c folder.c config.c files.c json.c progress.c)
equigrad_target(llama-model)
target_include_directories(llama-model PUBLIC .)
target_include_directories(llama-model SYSTEM PUBLIC
    "${JANSSON_INCLUDE_DIR}" "${UTF8PROC_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(llama-model PUBLIC
    example-support "${JANSSON_LIBRARY}" "${UTF8PROC_LIBRARY}" Threads::Threads m)

add_executable(llama
    main.c bench.c compress.c finetune.c generate.c score.c decoder.c
    tokenizer.c bpe.c splitter.c unicode.c codec.c coder.c)
equigrad_target(llama)
target_include_directories(llama SYSTEM PRIVATE "${PCRE2_INCLUDE_DIR}")
target_compile_definitions(llama PRIVATE PCRE2_CODE_UNIT_WIDTH=8)
target_link_libraries(llama PRIVATE llama-model "${PCRE2_LIBRARY}")
