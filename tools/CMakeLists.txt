add_library(equigrad-harness STATIC
    harness/checker.c harness/compare.c harness/derivative.c harness/ops.c harness/samples.c
    harness/trial.c)
equigrad_target(equigrad-harness)
target_include_directories(equigrad-harness PUBLIC .)
target_link_libraries(equigrad-harness PUBLIC equigrad m)

find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
    target_sources(equigrad-harness PRIVATE harness/case_file.c)
    target_include_directories(equigrad-harness SYSTEM PRIVATE "${JANSSON_INCLUDE_DIR}")
    target_link_libraries(equigrad-harness PRIVATE "${JANSSON_LIBRARY}")
else()
    message(STATUS "Equigrad: no Jansson, so the equigrad command reads no case files")
    target_sources(equigrad-harness PRIVATE harness/no_case_file.c)
endif()

add_subdirectory(bench)
add_executable(equigrad-tool
    equigrad/check.c equigrad/check_options.c equigrad/devices.c equigrad/main.c)
equigrad_target(equigrad-tool)
target_link_libraries(equigrad-tool PRIVATE equigrad-bench equigrad-harness)
file(RELATIVE_PATH tool_to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(equigrad-tool PROPERTIES
    OUTPUT_NAME equigrad INSTALL_RPATH "$ORIGIN/${tool_to_library}")
install(TARGETS equigrad-tool)

add_executable(large_tensor large_tensor.c)
equigrad_target(large_tensor)
target_link_libraries(large_tensor PRIVATE equigrad)
