heddle_library(rest USES heddle_api heddle_json heddle_yarn)
target_link_libraries(heddle_rest PRIVATE LibXml2::LibXml2)
target_compile_definitions(heddle_rest PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
