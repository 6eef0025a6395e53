heddle_unit_test(node USES heddle_node)
