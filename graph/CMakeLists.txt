fusewell_library(graph absl::statusor absl::strings absl::str_format absl::inlined_vector absl::span
                 absl::flat_hash_map absl::flat_hash_set absl::function_ref)
