# The models of the folder `cases` are made once, and then checked on each backend.
if(NOT TARGET equigrad-onnx)
    return()
endif()

add_executable(test_onnx_cases test_cases.c)
equigrad_target(test_onnx_cases)
target_link_libraries(test_onnx_cases PRIVATE equigrad-data-sets)
add_executable(test_onnx_rules test_rules.c)
equigrad_target(test_onnx_rules)
target_link_libraries(test_onnx_rules PRIVATE equigrad-onnx)
add_executable(list_onnx_ops list_ops.c)
equigrad_target(list_onnx_ops)
target_link_libraries(list_onnx_ops PRIVATE equigrad-onnx)

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(cases "${CMAKE_CURRENT_BINARY_DIR}/cases")

function(add_test_of_cases name)
    add_configured_test(${name} ${ARGN})
    set_tests_properties(${configuration}.${name} PROPERTIES FIXTURES_REQUIRED onnx_cases)
endfunction()

configuration(cpu cpu)
add_configured_test(onnx_make_cases "${here}/make_cases.py" "${cases}")
set_tests_properties(cpu.onnx_make_cases PROPERTIES FIXTURES_SETUP onnx_cases)
add_test_of_cases(onnx_cases "${here}/check_cases.py" ${tool} cpu "${cases}")
add_test_of_cases(onnx_gradients_and_batches $<TARGET_FILE:test_onnx_cases> "${cases}")
add_test_of_cases(onnx_rules $<TARGET_FILE:test_onnx_rules> "${cases}")
add_test_of_cases(onnx_coverage "${here}/op_table.py" cases $<TARGET_FILE:list_onnx_ops> "${cases}")
add_configured_test(onnx_page "${here}/op_table.py" page $<TARGET_FILE:list_onnx_ops>
    "${PROJECT_SOURCE_DIR}/docs/onnx.md")
add_configured_test(onnx_commands "${here}/test_commands.py" ${tool})

# PoCL would take minutes to compile the chains of all these plans. They are fused on `cuda`.
configuration(opencl opencl EQUIGRAD_FUSION=never)
add_test_of_cases(onnx_cases "${here}/check_cases.py" ${tool} cpu,opencl "${cases}")
configuration(cuda cuda ${emulated})
add_test_of_cases(onnx_cases "${here}/check_cases.py" ${tool} cpu,cuda "${cases}")

add_subdirectory(library)
