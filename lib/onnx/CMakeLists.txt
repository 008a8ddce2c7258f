find_path(ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx CMAKE_FIND_ROOT_PATH_BOTH)
find_program(PROTOC_C protoc-c)
find_path(PROTOBUF_C_INCLUDE_DIR protobuf-c/protobuf-c.h)
find_library(PROTOBUF_C_LIBRARY protobuf-c)
if(NOT ONNX_SCHEMA_DIR OR NOT PROTOC_C OR NOT PROTOBUF_C_INCLUDE_DIR OR NOT PROTOBUF_C_LIBRARY)
    message(STATUS "Equigrad: no protobuf-c or no onnx.proto, so no libequigrad-onnx")
    return()
endif()

set(schemas "${ONNX_SCHEMA_DIR}/onnx.proto" "${CMAKE_CURRENT_SOURCE_DIR}/additions.proto")
add_custom_command(OUTPUT onnx.pb-c.c onnx.pb-c.h additions.pb-c.c additions.pb-c.h
    COMMAND "${PROTOC_C}" --c_out=. "-I${ONNX_SCHEMA_DIR}" "-I${CMAKE_CURRENT_SOURCE_DIR}" ${schemas}
    DEPENDS ${schemas} VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(helpers arena array atomic_file error_context options quote source)
list(TRANSFORM helpers REPLACE ".+" "../base/\\0.c")
add_library(equigrad-onnx SHARED ${sources} ${helpers} onnx.pb-c.c additions.pb-c.c)
add_library(equigrad::onnx ALIAS equigrad-onnx)
equigrad_target(equigrad-onnx)
set_target_properties(equigrad-onnx PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME onnx
    INSTALL_RPATH "$ORIGIN")
target_include_directories(equigrad-onnx PRIVATE ..)
target_include_directories(equigrad-onnx SYSTEM
    PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${PROTOBUF_C_INCLUDE_DIR}")
target_link_libraries(equigrad-onnx PUBLIC equigrad PRIVATE "${PROTOBUF_C_LIBRARY}" m)

# The importers only build graphs, so their speed is not worth the time to compile at -O3.
target_compile_options(equigrad-onnx PRIVATE $<$<CONFIG:Release>:-O1>)

install(TARGETS equigrad-onnx EXPORT equigrad-onnx)
install(FILES ../include/equigrad/onnx.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/equigrad")
