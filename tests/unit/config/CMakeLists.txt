heddle_unit_test(config USES heddle_config)
