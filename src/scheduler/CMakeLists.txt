heddle_library(scheduler USES heddle_base absl::btree absl::flat_hash_map absl::flat_hash_set
                              absl::inlined_vector absl::int128 absl::node_hash_map)
