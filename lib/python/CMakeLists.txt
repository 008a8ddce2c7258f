# The Python package. It is assembled in the build's `site` folder, for PYTHONPATH.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    message(STATUS "Equigrad: no Python 3.11 with its headers, so no Python package")
    return()
endif()
set(package "${PROJECT_BINARY_DIR}/site/equigrad")

file(GLOB sources CONFIGURE_DEPENDS *.c core/*.c calls/*.c)
if(NOT TARGET equigrad-onnx)
    list(FILTER sources EXCLUDE REGEX "/onnx[^/]*$")
endif()
add_library(equigrad-python MODULE ${sources})
equigrad_target(equigrad-python)
set_target_properties(equigrad-python PROPERTIES
    PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package}")
target_include_directories(equigrad-python PRIVATE ..)
target_link_libraries(equigrad-python PRIVATE equigrad Python::Module Threads::Threads)
target_link_libraries(equigrad-python PRIVATE $<TARGET_NAME_IF_EXISTS:equigrad-onnx>)

# The module for MPI finds the dispatcher in _core as it loads, and so does not link to that.
if(TARGET equigrad-mpi)
    add_library(equigrad-python-mpi MODULE mpi/module.c)
    equigrad_target(equigrad-python-mpi)
    set_target_properties(equigrad-python-mpi PROPERTIES
        PREFIX "" OUTPUT_NAME _mpi SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package}")
    target_include_directories(equigrad-python-mpi PRIVATE ..)
    target_link_libraries(equigrad-python-mpi PRIVATE equigrad-mpi Python::Module)
    add_dependencies(equigrad-python equigrad-python-mpi)
endif()

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/equigrad"
    equigrad/*.py equigrad/*.pyi equigrad/py.typed)
foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    file(MAKE_DIRECTORY "${package}/${folder}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/equigrad/${file}" "${package}/${file}" SYMBOLIC)
endforeach()
if(EQUIGRAD_TOOL)
    file(MAKE_DIRECTORY "${package}/bin")
    file(CREATE_LINK "${PROJECT_BINARY_DIR}/bin/equigrad" "${package}/bin/equigrad" SYMBOLIC)
endif()
