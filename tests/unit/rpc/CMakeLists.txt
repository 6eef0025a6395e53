heddle_unit_test(rpc USES heddle_rpc heddle_proto)
