# Installs the files through which other builds find the library. They hold no absolute path.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/equigrad")
install(EXPORT equigrad NAMESPACE equigrad:: FILE equigrad-targets.cmake
    DESTINATION "${package_folder}")
write_basic_package_version_file(equigrad-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/equigrad-config.cmake "${PROJECT_BINARY_DIR}/equigrad-config-version.cmake"
    DESTINATION "${package_folder}")

file(RELATIVE_PATH pkgconfig_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix "${pkgconfig_to_prefix}")
file(RELATIVE_PATH prefix_to_libraries "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH prefix_to_headers "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/equigrad.pc.in equigrad.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/equigrad.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(TARGET equigrad-mpi)
    install(EXPORT equigrad-mpi NAMESPACE equigrad:: FILE equigrad-mpi-targets.cmake
        DESTINATION "${package_folder}" COMPONENT mpi)
    configure_file(cmake/equigrad-mpi.pc.in equigrad-mpi.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/equigrad-mpi.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT mpi)
endif()

if(TARGET equigrad-onnx)
    install(EXPORT equigrad-onnx NAMESPACE equigrad:: FILE equigrad-onnx-targets.cmake
        DESTINATION "${package_folder}")
    configure_file(cmake/equigrad-onnx.pc.in equigrad-onnx.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/equigrad-onnx.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()

# `cpack` makes a .deb, and another for the MPI library.
if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The Equigrad project")
    set(CPACK_PACKAGE_DESCRIPTION "A C library for dynamic neural networks on the CPU, OpenCL and CUDA.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEB_COMPONENT_INSTALL ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}/lib")
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_CORE_PACKAGE_NAME equigrad)
    set(CPACK_DEBIAN_CORE_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1")
    set(CPACK_DEBIAN_CORE_PACKAGE_SUGGESTS "pocl-opencl-icd | opencl-icd, libclblast1")
    set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "equigrad (= ${PROJECT_VERSION})")
    include(CPack)
endif()
