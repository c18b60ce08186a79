// Attributes, between their message and their form in a HostGraph.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "proto/native/graph.pb.h"

namespace fusewell::native {

absl::StatusOr<Attributes> ReadAttributes(
    const google::protobuf::RepeatedPtrField<pb::Attribute>& messages);

// Both include the short forms `axes`, `keepdims` and `to`.
absl::StatusOr<Attributes> ReadAttributes(const pb::Node& node);
void WriteAttributes(const Attributes& attributes, pb::Node& node);

}  // namespace fusewell::native
