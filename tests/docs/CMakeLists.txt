configuration(cpu cpu PYTHONDONTWRITEBYTECODE=1)
add_configured_test(docs_references "${tests}/docs/test_references.py")

# A sanitized library cannot be linked by the plain programs of the manual.
if(EQUIGRAD_SANITIZE)
    return()
endif()
foreach(target IN ITEMS equigrad-python equigrad::mpi llama embed)
    if(NOT TARGET ${target})
        add_configured_test(docs sh -c "echo ${target} was not built && test \"$CI\" != true && exit 77")
        return()
    endif()
endforeach()

set(snippets "${tests}/docs/test_snippets.py" "${PROJECT_BINARY_DIR}")
set(compilers "CC=${CMAKE_C_COMPILER}" "MPICC=${MPI_C_COMPILER}")
set(first_pages --programs "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/tutorial.md")

# The manual starts from the default backend, and its commands name opencl.
configuration(opencl opencl ${compilers})
add_configured_test(docs env EQUIGRAD_BACKEND= ${snippets})
add_configured_test(first_pages env EQUIGRAD_FUSION=never ${snippets} ${first_pages})
configuration(cuda cuda ${emulated} ${compilers})
add_configured_test(first_pages env EQUIGRAD_FUSION=never ${snippets} ${first_pages})
