#include "ops/ascend/custom_op.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "graph/text.h"
#include "ops/ascend/op_type.h"
#include "ops/fused_node.h"

namespace fusewell::ascend {
namespace {

CustomOp NewOp(std::string type, const Graph& body) {
  CustomOp op = {.host = {.type = std::move(type),
                          .inputs = body.inputs().size(),
                          .outputs = body.outputs().size()},
                 .formula = ToText(body, {.shapes = false})};
  for (size_t i = 0; i < op.host.inputs; ++i) {
    op.ports.push_back({InputPort(i), {body[body.inputs()[i]].type.dtype}});
  }
  for (size_t i = 0; i < op.host.outputs; ++i) {
    op.ports.push_back({OutputPort(i), {body[body.outputs()[i]].type.dtype}});
  }
  return op;
}

}  // namespace

std::string CustomOp::Stem() const {
  const std::string& type = host.type;
  std::string stem;
  for (size_t i = 0; i < type.size(); ++i) {
    const bool starts_word =
        i > 0 && absl::ascii_isupper(type[i]) &&
        (!absl::ascii_isupper(type[i - 1]) || absl::ascii_islower(type[i + 1]));
    if (starts_word) stem += '_';
    stem += absl::ascii_tolower(type[i]);
  }
  return stem;
}

std::optional<Refusal> AddFusedNode(std::string_view op_type, std::string_view program,
                                    const Graph& body, std::vector<CustomOp>& ops) {
  const std::string_view fused_op = FusedOpOf(op_type);
  if (fused_op.empty()) return Refuse("it is not a fused op");
  OrRefusal<Region> region = RegionOf(body);
  if (!region) return region.refusal();

  const std::string type = OpTypeOf(fused_op, program);
  auto op = std::ranges::find(ops, type, [](const CustomOp& each) { return each.host.type; });
  if (op == ops.end()) op = ops.insert(op, NewOp(type, body));
  const std::string text = ToText(region->body);
  if (std::ranges::any_of(op->regions, [&](const Region& r) { return ToText(r.body) == text; })) {
    return std::nullopt;
  }
  const auto schedule = std::ranges::find(op->schedules, region->schedule);
  region->form.kernel = static_cast<int>(schedule - op->schedules.begin());
  if (schedule == op->schedules.end()) {
    op->schedules.push_back(region->schedule);
    op->host.kernels.push_back(region->kernel);
  }
  op->host.forms.push_back(region->form);
  op->regions.push_back(std::move(*region));
  return std::nullopt;
}

}  // namespace fusewell::ascend
