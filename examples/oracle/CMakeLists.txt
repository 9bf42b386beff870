# A unit test of a blender against the oracle's C library. Build the library first, with
# `cargo build --release -p blendcheck-capi`.
cmake_minimum_required(VERSION 3.16)
project(blender_test LANGUAGES C)

set(BLENDCHECK_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "The blendcheck repository")
set(BLENDCHECK_LIBRARY_DIR "${BLENDCHECK_ROOT}/target/release" CACHE PATH "The directory of libblendcheck_oracle")
find_package(Threads REQUIRED)
enable_testing()

# The same test, once with each kind of library.
foreach(kind STATIC SHARED)
    add_executable(blender_test_${kind} blender_test.c over.c)
    target_include_directories(blender_test_${kind} PRIVATE "${BLENDCHECK_ROOT}/include")
    set(library "${CMAKE_${kind}_LIBRARY_PREFIX}blendcheck_oracle${CMAKE_${kind}_LIBRARY_SUFFIX}")
    target_link_libraries(blender_test_${kind}
        PRIVATE "${BLENDCHECK_LIBRARY_DIR}/${library}" Threads::Threads ${CMAKE_DL_LIBS} m)
    add_test(NAME blender_test_${kind} COMMAND blender_test_${kind})
endforeach()
