# Lists the objects of a binary, which is made of those of these targets that this build has. The
# lists come from CMake, since a search of the build folder would also find stale objects.
function(list_objects binary)
    if(NOT TARGET ${binary})
        return()
    endif()
    set(objects "")
    foreach(target IN ITEMS ${binary} ${ARGN})
        if(TARGET ${target})
            string(APPEND objects "$<JOIN:$<TARGET_OBJECTS:${target}>,\n>\n")
        endif()
    endforeach()
    set(list "${CMAKE_CURRENT_BINARY_DIR}/${binary}-$<CONFIG>.txt")
    file(GENERATE OUTPUT "${list}" CONTENT "${objects}")
    set(lists ${lists} "${list}" PARENT_SCOPE)
endfunction()

set(lists "")
list_objects(equigrad
    equigrad-host-backends equigrad-portable equigrad-avx2 equigrad-avx512 equigrad-neon)
list_objects(equigrad-mpi)
list_objects(equigrad-onnx)
list_objects(equigrad-python)
list_objects(equigrad-backend-opencl equigrad-backend-opencl-programs)
list_objects(equigrad-backend-cuda equigrad-backend-cuda-programs equigrad-cuda-compiler)

configuration(cpu cpu)
add_configured_test(floors "${CMAKE_CURRENT_SOURCE_DIR}/floors.py" "${CMAKE_NM}"
    "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" ${lists})
add_configured_test(floors_planted "${CMAKE_CURRENT_SOURCE_DIR}/test_planted.py" "${CMAKE_NM}"
    "${CMAKE_C_COMPILER}")
