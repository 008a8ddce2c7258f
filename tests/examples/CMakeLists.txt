# Without zlib there is no fashion example. Fusion costs PoCL many seconds of compiling.
function(add_examples_test fusion)
    if(NOT TARGET fashion)
        list(FILTER ARGN EXCLUDE REGEX "fashion|quantised")
    endif()
    add_configured_test(examples env EQUIGRAD_THREADS=2 EQUIGRAD_FUSION=${fusion}
        "${tests}/examples/test_examples.sh" "${programs}" ${ARGN})
endfunction()

configuration(cpu cpu)
add_examples_test(auto xor fashion quantised lm tagger tree)
add_configured_test(example_input "${tests}/examples/test_example_input.sh" "${programs}")

configuration(opencl opencl)
add_examples_test(never xor fashion quantised:5 lm:5 tagger:4 tree:4)

configuration(cuda cuda ${emulated})
add_examples_test(auto xor:5 lm:4)

# These two open every device that there is.
configuration(every_device cpu ASAN_OPTIONS=detect_leaks=0)
add_configured_test(example $<TARGET_FILE:quantised_fit>)
add_configured_test(check_example $<TARGET_FILE:check_model>)
set_tests_properties(every_device.example every_device.check_example
    PROPERTIES RESOURCE_LOCK every_device)

if(TARGET embed)
    configuration(cpu cpu)
    add_configured_test(embed "${tests}/examples/test_embed.py" $<TARGET_FILE:embed>)
    configuration(opencl opencl EQUIGRAD_FUSION=never)
    add_configured_test(embed "${tests}/examples/test_embed.py" $<TARGET_FILE:embed>)
endif()

if(TARGET llama)
    configuration(cpu cpu PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1)
    foreach(name IN ITEMS compress finetune model refusals tokenizer)
        add_configured_test(llama_${name} "${tests}/examples/llama/test_${name}.py" $<TARGET_FILE:llama>)
    endforeach()
    set(same_bits "${tests}/examples/llama/test_backend.sh" $<TARGET_FILE:llama> $<TARGET_FILE:llama>)
    add_configured_test(llama env EQUIGRAD_FUSION=always ${same_bits})
    add_executable(test_llama_launches llama/test_launches.c)
    equigrad_target(test_llama_launches)
    target_link_libraries(test_llama_launches PRIVATE llama-model)
    set(launches $<TARGET_FILE:test_llama_launches> "${tests}/examples/llama/thirty_layers")
    configuration(opencl opencl)
    add_configured_test(llama_launches ${launches})
    add_configured_test(llama env EQUIGRAD_FUSION=never ${same_bits})
    configuration(cuda cuda ${emulated})
    add_configured_test(llama_launches ${launches})
    add_configured_test(llama env EQUIGRAD_FUSION=never ${same_bits})
else()
    configuration(cpu cpu)
    add_configured_test(llama sh -c "echo llama was not built && test \"$CI\" != true && exit 77")
endif()
