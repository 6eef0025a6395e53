file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle-load EXCLUDE_FROM_ALL ${sources})
target_include_directories(heddle-load PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(heddle-load PRIVATE heddle_rpc heddle_wire Boost::json mimalloc)
