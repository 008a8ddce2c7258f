# The pytest suite of the package, which runs where it was assembled.
if(NOT TARGET equigrad-python)
    return()
endif()

set(python env "PYTHONPATH=${PROJECT_BINARY_DIR}/site" "EQUIGRAD_PROGRAMS=${programs}")
if(EQUIGRAD_SANITIZE MATCHES address)
    # The interpreter has no sanitizer, and frees little at exit. conftest.py looks for ours.
    execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libasan.so
        OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(options leak_check_at_exit=0:allocator_may_return_null=1:malloc_context_size=8)
    # GCC 12's runtime can misjudge the thread-local storage of a library that was loaded late, and
    # its search for leaks then crashes.
    list(APPEND python "LD_PRELOAD=${runtime} libstdc++.so.6" PYTHONMALLOC=malloc
        ASAN_OPTIONS=${options}:intercept_tls_get_addr=0)
endif()
list(APPEND python "${CMAKE_CURRENT_SOURCE_DIR}/pytest.sh")

configuration(cpu cpu)
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    string(REPLACE test_ python_ name ${name})
    add_configured_test(${name} ${python} "${suite}")
endforeach()

configuration(opencl opencl)
add_configured_test(python ${python} -m every_backend "${CMAKE_CURRENT_SOURCE_DIR}")
configuration(cuda cuda ${emulated})
add_configured_test(python ${python} -m every_backend "${CMAKE_CURRENT_SOURCE_DIR}")
