// A node that the pass emits, completed as its GE prototype demands.
#pragma once

#include <string>

#include "dialects/ge/edit.h"

namespace fusewell {

// Given the descs of the node's ports, fills in its type, its attributes, the ports' names and the
// outputs that the rule did not mention.
void CompleteGeNode(const HostNode& emitted, GeNewNode& node);

// The GE type of one of Fusewell's own fused nodes.
std::string GeFusedType(const HostNode& fused);

}  // namespace fusewell
