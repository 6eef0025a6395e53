heddle_library(rpc USES heddle_security absl::flat_hash_map absl::function_ref
                        protobuf::libprotobuf-lite)
target_link_libraries(heddle_rpc PRIVATE PkgConfig::SASL)
