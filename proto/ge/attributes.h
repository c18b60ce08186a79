// Attributes, between GE's files and HostNode.
#pragma once

#include <string_view>

#include "graph/host_graph.h"
#include "proto/ge/ge_ir.pb.h"

namespace fusewell::ge_file {

using AttrMap = google::protobuf::Map<std::string, AttrDef>;

// A Const's tensor.
inline constexpr std::string_view kValue = "value";
// For each input of an op, its position among the readers of its source.
inline constexpr std::string_view kReaderPositions = "_src_out_peer_index_for_ge_txt_load";

// An empty AttrDef if there is none of that name.
const AttrDef& Get(const AttrMap& attributes, std::string_view name);

// A kind that Attribute does not have becomes a string, which serves to compare it.
Attribute ReadAttribute(const AttrDef& attribute);
AttrDef WriteAttribute(const Attribute& attribute);

}  // namespace fusewell::ge_file
