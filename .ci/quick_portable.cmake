# For a build that never runs the portable kernels: compiles them quickly, as tools/common.sh explains.
cmake_language(DEFER CALL target_compile_options equigrad-portable PRIVATE -O1 -Dalways_inline=)
