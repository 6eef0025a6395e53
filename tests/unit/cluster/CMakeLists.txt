heddle_unit_test(cluster USES heddle_cluster heddle_config)
# It runs after every event of every test.
set_source_files_properties(invariants.cpp PROPERTIES COMPILE_OPTIONS -O1)
