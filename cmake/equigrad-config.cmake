# Gives equigrad::equigrad; and with find_package(equigrad COMPONENTS onnx mpi), equigrad::onnx and
# equigrad::mpi.
include("${CMAKE_CURRENT_LIST_DIR}/equigrad-targets.cmake")

foreach(equigrad_component IN LISTS equigrad_FIND_COMPONENTS)
    set(equigrad_targets "${CMAKE_CURRENT_LIST_DIR}/equigrad-${equigrad_component}-targets.cmake")
    set(equigrad_${equigrad_component}_FOUND FALSE)
    if(EXISTS "${equigrad_targets}" AND equigrad_component STREQUAL "mpi")
        find_package(MPI QUIET COMPONENTS C)
    endif()
    if(EXISTS "${equigrad_targets}" AND (MPI_C_FOUND OR NOT equigrad_component STREQUAL "mpi"))
        include("${equigrad_targets}")
        set(equigrad_${equigrad_component}_FOUND TRUE)
    elseif(equigrad_FIND_REQUIRED_${equigrad_component})
        set(equigrad_FOUND FALSE)
        set(equigrad_NOT_FOUND_MESSAGE "The component \"${equigrad_component}\" is missing. \
There are two: onnx needs an Equigrad that was built with protobuf-c; and mpi needs one that was \
built with MPI, and MPI for the language C.")
    endif()
endforeach()
