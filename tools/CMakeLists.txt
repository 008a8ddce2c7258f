add_library(equigrad-harness STATIC
    harness/accuracy.c harness/attributes.c harness/basics.c harness/batching.c
    harness/case_file.c harness/compare.c
    harness/derivative.c harness/describe.c harness/digest_file.c harness/digest_samples.c
    harness/draw.c harness/escape.c harness/fault.c harness/fuzz.c harness/checker.c
    harness/kernel_samples.c harness/ops.c harness/sampler.c harness/samples.c harness/shrink.c
    harness/runner.c harness/tensor.c harness/trial.c harness/index_views.c
    harness/view_draws.c
    harness/records/attention.c harness/records/conversion.c
    harness/records/convolution.c harness/records/elementwise.c harness/records/layout.c
    harness/records/integers.c
    harness/records/linear.c harness/records/losses.c harness/records/random.c
    harness/records/quantization.c
    harness/records/reductions.c harness/records/rotary.c harness/records/spatial.c
    ../lib/base/atomic_file.c)
equigrad_target(equigrad-harness)
# The tools call the library through its public API, and compile in helpers from lib/base.
target_include_directories(equigrad-harness PUBLIC . ../lib)
target_link_libraries(equigrad-harness PUBLIC equigrad m)

find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
    target_sources(equigrad-harness PRIVATE
        harness/case_attributes.c harness/case_reader.c harness/case_values.c)
    target_include_directories(equigrad-harness SYSTEM PRIVATE "${JANSSON_INCLUDE_DIR}")
    target_link_libraries(equigrad-harness PRIVATE "${JANSSON_LIBRARY}")
else()
    message(STATUS "Equigrad: no Jansson, so the equigrad command reads no case files")
    target_sources(equigrad-harness PRIVATE harness/no_case_reader.c)
endif()

add_subdirectory(bench)

# The tests link these objects again, around a wrong gradient rule.
add_library(equigrad-commands OBJECT
    equigrad/check.c equigrad/check_digest.c equigrad/check_options.c
    equigrad/devices.c equigrad/files.c equigrad/json_report.c equigrad/junit_report.c equigrad/main.c
    equigrad/input_options.c equigrad/options.c equigrad/output_file.c equigrad/progress.c equigrad/report.c
    equigrad/reproduce.c equigrad/score.c equigrad/table.c)
equigrad_target(equigrad-commands)
target_link_libraries(equigrad-commands PUBLIC equigrad-bench equigrad-harness)
if(TARGET equigrad-onnx)
    # The tests and a fuzz target read data sets too.
    add_library(equigrad-data-sets STATIC
        equigrad/onnx/array.c equigrad/onnx/data_set.c equigrad/onnx/npy.c)
    equigrad_target(equigrad-data-sets)
    target_include_directories(equigrad-data-sets SYSTEM PUBLIC "${XXHASH_INCLUDE_DIR}")
    target_link_libraries(equigrad-data-sets PUBLIC equigrad-onnx equigrad-harness)
    target_sources(equigrad-commands PRIVATE
        equigrad/onnx/bench.c equigrad/onnx/blame.c equigrad/onnx/check.c equigrad/onnx/digest.c
        equigrad/onnx/inspect.c equigrad/onnx/observe.c equigrad/onnx/run.c equigrad/onnx/tracer.c)
    target_link_libraries(equigrad-commands PUBLIC equigrad-data-sets)
else()
    target_sources(equigrad-commands PRIVATE equigrad/no_onnx.c)
endif()

add_executable(equigrad-tool)
equigrad_target(equigrad-tool)
target_link_libraries(equigrad-tool PRIVATE equigrad-commands)
file(RELATIVE_PATH tool_to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(equigrad-tool PROPERTIES
    OUTPUT_NAME equigrad INSTALL_RPATH "$ORIGIN/${tool_to_library}")
install(TARGETS equigrad-tool)

file(ARCHIVE_CREATE OUTPUT "${PROJECT_BINARY_DIR}/equigrad.1.gz"
    PATHS "${CMAKE_CURRENT_SOURCE_DIR}/equigrad/equigrad.1" FORMAT raw COMPRESSION GZip)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS equigrad/equigrad.1)
install(FILES "${PROJECT_BINARY_DIR}/equigrad.1.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(DIRECTORY ../docs/ TYPE DOC)
install(FILES ../CHANGELOG.md TYPE DOC)

foreach(source IN ITEMS dev/huge_tensor.c dev/weights_held.c gpu/large_tensor.c)
    cmake_path(GET source STEM program)
    add_executable(${program} ${source})
    equigrad_target(${program})
    target_link_libraries(${program} PRIVATE equigrad)
endforeach()

foreach(program IN ITEMS matvec transformer)
    add_executable(${program} gpu/${program}.c)
    equigrad_target(${program})
    target_link_libraries(${program} PRIVATE example-support)
endforeach()

add_subdirectory(offline)
