heddle_library(yarn USES heddle_api heddle_rpc heddle_wire absl::time)
