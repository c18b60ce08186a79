// Between what a GE port says about its tensor and Fusewell's types.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "dialects/ge/ge_graph.h"

namespace fusewell {

// As much as the port is known to say. Fails on a shape that no tensor can have.
absl::StatusOr<Type> TypeOf(const GeDesc& desc);

GeDesc DescOf(const Type& type);

}  // namespace fusewell
