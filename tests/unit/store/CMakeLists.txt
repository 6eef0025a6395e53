heddle_unit_test(store USES heddle_store SQLite::SQLite3)
