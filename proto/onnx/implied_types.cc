#include "proto/onnx/implied_types.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "dialects/onnx/dialect.h"
#include "proto/onnx/schemas.h"

namespace fusewell::onnx_file {

std::vector<DType> ImpliedTypes(const Scope& scope, const OpsetImports& imports) {
  const HostGraph& host = scope.host;
  std::vector<int> parent(host.values.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int value) {
    while (parent[value] != value) value = parent[value] = parent[parent[value]];
    return value;
  };
  for (int node = 0; node < std::ssize(host.nodes); ++node) {
    const onnx::OpSchema* schema = SchemaOf(*scope.nodes[node].proto, imports);
    if (schema == nullptr) continue;
    std::vector<int> values = host.nodes[node].inputs;
    std::ranges::copy(host.nodes[node].outputs, std::back_inserter(values));
    const std::vector<int> classes = TypeClasses(*schema, *scope.nodes[node].proto);
    absl::flat_hash_map<int, int> first;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == kAbsent || classes[i] < 0) continue;
      const int other = root(first.try_emplace(classes[i], values[i]).first->second);
      parent[root(values[i])] = other;
    }
  }
  std::vector<DType> implied(host.values.size(), DType::kOther);
  for (int value = 0; value < std::ssize(host.values); ++value) {
    DType dtype = host.values[value].type.dtype;
    if (const onnx::TypeProto* declared = scope.values[value].declared; dtype == DType::kOther) {
      dtype = FromOnnxType(declared != nullptr ? declared->tensor_type().elem_type() : 0);
    }
    if (dtype != DType::kOther) implied[root(value)] = dtype;
  }
  for (int value = 0; value < std::ssize(host.values); ++value)
    implied[value] = implied[root(value)];
  return implied;
}

}  // namespace fusewell::onnx_file
