cmake_minimum_required(VERSION 3.25)
project(heddle VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Each folder is one library, and names the folders that it may use.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS
     proto/CMakeLists.txt src/CMakeLists.txt tests/CMakeLists.txt bench/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
