# The compiled files of a wheel: the target `equigrad-wheel` builds them, and the component `wheel`
# installs them. scikit-build-core adds the Python files.
add_custom_target(equigrad-wheel)

# Installs those of the targets that exist in `folder` of the package.
function(add_to_wheel folder rpath)
    foreach(target IN LISTS ARGN)
        if(TARGET ${target})
            add_dependencies(equigrad-wheel ${target})
            # A wheel holds no links, so a library is one file, under its soname.
            set_property(TARGET ${target} PROPERTY VERSION)
            # A cluster's MPI is seldom on the loader's path.
            set_target_properties(${target} PROPERTIES
                INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ${EQUIGRAD_MPI})
            install(TARGETS ${target}
                LIBRARY DESTINATION equigrad/${folder} COMPONENT wheel NAMELINK_SKIP
                RUNTIME DESTINATION equigrad/${folder} COMPONENT wheel)
        endif()
    endforeach()
endfunction()

# Each target of lib/python is an extension module, which may link another.
get_directory_property(extensions DIRECTORY lib/python BUILDSYSTEM_TARGETS)
add_to_wheel(. "$ORIGIN/lib;$ORIGIN" ${extensions})
add_to_wheel(lib "" equigrad equigrad-backend-opencl equigrad-backend-cuda)
add_to_wheel(lib "$ORIGIN" equigrad-onnx equigrad-mpi)
add_to_wheel(bin "$ORIGIN/../lib" equigrad-tool)

# Installs the notice of a library that is compiled in, from the Debian package that gave it.
function(add_notice name package)
    set(notice /usr/share/doc/${package}/copyright)
    if(EXISTS ${notice})
        install(FILES ${notice} DESTINATION "${SKBUILD_METADATA_DIR}/licenses" RENAME ${name}.txt
            COMPONENT wheel)
    else()
        message(WARNING "There is no ${notice}. Add ${name}'s licence before you pass the wheel on.")
    endif()
endfunction()

add_notice(xxHash libxxhash-dev)
if(EQUIGRAD_CASE_FILES)
    add_notice(Jansson libjansson-dev)
endif()
if(EQUIGRAD_ONNX)
    add_notice(protobuf-c libprotobuf-c-dev)
    add_notice(ONNX libonnx-dev)
    # Debian's static protobuf-c is compiled for programs, and links into a library only if hidden.
    target_link_options(equigrad-onnx PRIVATE LINKER:--exclude-libs,ALL)
endif()
