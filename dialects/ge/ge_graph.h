// One graph of Huawei's Graph Engine (GE) in GE's own terms but without its classes. The file
// reader and the live plugin both fill this in, and share everything that follows from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/host_graph.h"
#include "ops/cann_types.h"

namespace fusewell {

// Values of ge::DataType and ge::Format.
inline constexpr int kGeFloat = 0;
inline constexpr int kGeInt32 = 3;
inline constexpr int kGeFormatNd = 2;
inline constexpr int kGeFormatUnset = 40;

inline constexpr int64_t kGeUnknownDim = -1;
inline constexpr int64_t kGeUnknownRank = -2;  // As the only dimension.

// "ND", "NC1HWC0", ...
std::string GeFormatName(int format);
// A name that is not known counts as a device layout.
int ParseGeFormat(std::string_view name);

struct GePort {
  std::string node;  // Empty for an input that is not connected.
  int index = 0;
};

inline constexpr int kGeControl = -1;  // The port of a control edge.

// Reads "node:0", as graph files spell a port.
absl::StatusOr<GePort> ParseGePort(std::string_view text);

// What a port says about its tensor.
struct GeDesc {
  int dtype = kCannUndefined;
  Ints dims;
  // Until GE has inferred a type, the port holds "a float with no dimensions".
  bool inferred = false;
  int format = kGeFormatNd;
  int origin_format = kGeFormatNd;
  Ints origin_dims;  // The shape that axes refer to. Empty if not set.
  Ints range;        // The least and the greatest extent of each axis, in pairs; or empty.
  // One expression per axis, where GE's symbolic inference or torchair recorded them.
  std::optional<std::vector<std::string>> extents;
  // The result that this one stands for, where a fusion has recorded it.
  std::optional<GePort> origin;
};

// Whether the tensor is stored otherwise than the ops' attributes see it.
bool IsInDeviceLayout(const GeDesc& desc);

struct GeInput {
  GePort from;
  GeDesc desc;
};

// The `value` of a Const or a Constant.
struct GeConstant {
  GeDesc desc;
  int64_t bytes = 0;
  std::function<absl::StatusOr<std::string>()> read;
};

struct GeNode {
  std::string name;
  std::string type;
  std::vector<GeInput> inputs;
  std::vector<GeDesc> outputs;
  std::vector<std::string> after;  // The sources of its control edges.
  // At least those of GeAttributesToRead(type). A type is its ge::DataType number.
  Attributes attributes;
  std::optional<GeConstant> constant;  // Absent from a constant node that a dump has stripped.
};

struct GeGraph {
  std::string name;
  std::vector<GeNode> nodes;
  std::vector<GePort> outputs;  // The graph's own list. NetOutput's inputs need not be on it.
};

inline constexpr std::string_view kGeNetOutput = "NetOutput";
inline bool IsGeConstant(std::string_view type) { return type == "Const" || type == "Constant"; }

}  // namespace fusewell
