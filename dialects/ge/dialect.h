// GE's ops as the pass sees them.
#pragma once

#include <utility>
#include <vector>

#include "fusion_rules/dialect.h"

namespace fusewell {

class GeDialect final : public Dialect {
 public:
  explicit GeDialect(std::vector<Rule> builtin_rules) : builtin_rules_(std::move(builtin_rules)) {}

  OrRefusal<std::vector<Val>> Expand(const HostGraph& graph, const HostNode& node,
                                     Operands operands, Builder& builder) const override;
  bool Reduces(const HostNode& node) const override;
  std::vector<Rule> BuiltinRules(const HostGraph& /*graph*/) const override {
    return builtin_rules_;
  }

 private:
  std::vector<Rule> builtin_rules_;
};

// Why a node whose tensors are in this device layout has no formula.
Refusal InDeviceLayout(std::string_view format);

}  // namespace fusewell
