heddle_library(spark USES heddle_api heddle_json heddle_wire)
target_compile_definitions(heddle_spark PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
