heddle_library(rest USES heddle_api heddle_wire Boost::json)
