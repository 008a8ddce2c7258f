# The folders mirror lib, backends, tools and examples. Five more cut across them: numerics (values
# that float32 makes hard to get), faults (each allocation fails in turn), floors (who depends on
# whom), fuzz (the readers) and docs (the manual's snippets and links).
find_path(CUNIT_INCLUDE_DIR CUnit/CUnit.h)
find_library(CUNIT_LIBRARY cunit)
if(NOT CUNIT_INCLUDE_DIR OR NOT CUNIT_LIBRARY)
    message(STATUS "Equigrad: no CUnit, so no tests")
    return()
endif()

# Compiling the tests takes longer than running them.
add_compile_options(-O1)

include(support/configurations.cmake)
add_subdirectory(support)

# Each test_NAME.c in these folders is a suite, which runs on cpu, opencl and cuda unless it is
# listed in cpu_only.
set(folders base device lower store graph ops autodiff plan batch run parameter nn replay
    check numerics)
set(cpu_only attention_higher check_gradients devices fallbacks heap lifetimes range_set stack transformer)

list(TRANSFORM folders APPEND /test_*.c OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${patterns})
if(EQUIGRAD_SANITIZE)
    list(REMOVE_ITEM sources run/test_heap.c run/test_stack.c replay/test_steady_plans.c)
endif()
build_suites(${sources})
target_sources(test_range_set PRIVATE ../lib/store/range_set.c)
target_sources(test_lifetimes PRIVATE ../lib/base/array.c ../lib/replay/lifetimes.c)
if(TARGET test_heap)
    target_link_libraries(test_heap PRIVATE test-heap)
    target_link_libraries(test_steady_plans PRIVATE test-heap ${CMAKE_DL_LIBS})
endif()
list(TRANSFORM sources REPLACE "^.*/test_(.*)\\.c$" "\\1" OUTPUT_VARIABLE suites)

configuration(cpu cpu)
add_suites(${suites})
add_configured_test(profile "${tests}/device/test_profile.sh" ${tool})

list(REMOVE_ITEM suites ${cpu_only})
configuration(opencl opencl)
add_suites(${suites})
configuration(cuda cuda ${emulated})
add_suites(${suites})

foreach(folder IN ITEMS backends device io mpi onnx python tools examples docs install faults floors fuzz)
    add_subdirectory(${folder})
endforeach()
