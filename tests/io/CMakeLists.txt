set(suites arenas checkpoints checksums dynet_models foreign held_once layer_options locale narrow_files
    of_file readers saving shards snapshots weights)
if(NOT EQUIGRAD_SANITIZE)
    list(APPEND suites file_heap)
endif()
list(TRANSFORM suites REPLACE ".+" "test_\\0.c" OUTPUT_VARIABLE sources)
build_suites(${sources})
set_target_properties(test_held_once PROPERTIES ENABLE_EXPORTS ON)
if(TARGET test_file_heap)
    target_link_libraries(test_file_heap PRIVATE test-heap)
endif()

add_executable(resave resave.c)
equigrad_target(resave)
target_link_libraries(resave PRIVATE equigrad)

configuration(cpu cpu)
list(REMOVE_ITEM suites locale)
add_suites(${suites})
add_configured_test(locale "${tests}/io/with_commas.sh" $<TARGET_FILE:test_locale>)
add_configured_test(file_commands "${tests}/io/test_commands.sh" ${tool})
if(NOT EQUIGRAD_SANITIZE)
    add_configured_test(peak_memory env EQUIGRAD_THREADS=2 "${tests}/io/test_peak_memory.sh"
        $<TARGET_FILE:weights_held>)
endif()
add_configured_test(python "${tests}/io/test_python.py" ${tool} $<TARGET_FILE:resave>)

configuration(reference reference)
add_suites(of_file)

configuration(opencl opencl)
add_suites(checkpoints dynet_models held_once narrow_files of_file snapshots weights)

configuration(cuda cuda ${emulated})
add_suites(checkpoints dynet_models narrow_files of_file snapshots weights)
