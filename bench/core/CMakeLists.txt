add_executable(heddle-core EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(heddle-core PRIVATE heddle_cluster heddle_config mimalloc)
