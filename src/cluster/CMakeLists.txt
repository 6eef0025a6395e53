heddle_library(cluster USES heddle_scheduler)
