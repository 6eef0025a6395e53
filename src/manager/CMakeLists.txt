heddle_library(manager USES heddle_yarn heddle_rest heddle_store)
