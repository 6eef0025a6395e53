heddle_library(json USES heddle_base fmt::fmt)
target_link_libraries(heddle_json PRIVATE Boost::json)
