cmake_minimum_required(VERSION 3.16)
project(edge_spkr C)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c kernels/*.c)
add_library(edge_spkr ${sources})
add_library(edge_spkr::edge_spkr ALIAS edge_spkr)
target_include_directories(edge_spkr PUBLIC include)
target_compile_features(edge_spkr PUBLIC c_std_99)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Generic) # so that it links into an app's shared library
    set_target_properties(edge_spkr PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
target_compile_options(edge_spkr PRIVATE -O3)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(verify examples/verify.c)
    target_link_libraries(verify edge_spkr::edge_spkr)
endif()
