file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/(mpi|onnx|python)/[^/]*$")
add_library(equigrad SHARED ${sources})
add_library(equigrad::equigrad ALIAS equigrad)
equigrad_target(equigrad)
set_target_properties(equigrad PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(equigrad
    PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
    PRIVATE .)
target_link_libraries(equigrad PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

# xxHash is compiled in from its header, so the host's copy serves a cross build too.
find_path(XXHASH_INCLUDE_DIR xxhash.h CMAKE_FIND_ROOT_PATH_BOTH)
if(NOT XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "Equigrad needs xxhash.h, 0.8 or later (Debian: libxxhash-dev)")
endif()
target_include_directories(equigrad SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")

# A small graph's time goes to short calls from floor to floor, which the linker can inline.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set_target_properties(equigrad PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

# Gradient rules call the public ops, and should not go through the dynamic linker to do so.
target_compile_options(equigrad PRIVATE -fno-semantic-interposition)
target_link_options(equigrad PRIVATE LINKER:-Bsymbolic-functions)

install(TARGETS equigrad EXPORT equigrad)
install(DIRECTORY include/equigrad TYPE INCLUDE REGEX "/(mpi|onnx)\\.h$" EXCLUDE)
