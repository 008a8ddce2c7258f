# A sanitized library cannot be linked by the plain programs that these tests build.
if(EQUIGRAD_SANITIZE)
    return()
endif()

function(add_install_tests)
    add_configured_test(install "${tests}/install/test_install.sh"
        "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}" "${CMAKE_C_COMPILER}")
endfunction()

configuration(cpu cpu)
add_install_tests()

configuration(opencl opencl)
add_install_tests()
if(TARGET equigrad-backend-opencl)
    add_configured_test(package "${tests}/install/test_package.sh"
        "${PROJECT_BINARY_DIR}" "${CMAKE_C_COMPILER}")
endif()

configuration(cuda cuda ${emulated})
add_install_tests()
