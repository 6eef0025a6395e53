heddle_library(http USES heddle_security)
target_link_libraries(heddle_http PRIVATE heddle_json Boost::url)
