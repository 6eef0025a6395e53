# heddle_library(NAME [USES library...]): the sources of this folder, as heddle_NAME.
function(heddle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(heddle_${name} STATIC ${sources})
  target_include_directories(heddle_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(heddle_${name} PUBLIC ${ARG_USES})
endfunction()

add_custom_target(unit_tests)

# heddle_unit_test(NAME [USES library...]): the tests of this folder, as build/unit/NAME_test.
function(heddle_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test EXCLUDE_FROM_ALL ${sources})
  # GoogleTest's macros are slow to optimise, and the code under test is optimised already.
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/unit)
  add_dependencies(unit_tests ${name}_test)
endfunction()
