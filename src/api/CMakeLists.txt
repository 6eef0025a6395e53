heddle_library(api USES heddle_cluster heddle_config heddle_http heddle_wire)
