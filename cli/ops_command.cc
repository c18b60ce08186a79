// `fusewell ops`: lists the registered ops.
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/op_arguments.h"
#include "cli/text.h"
#include "graph/status.h"
#include "graph/text.h"
#include "ops/op_plan.h"
#include "ops/tmp_buffers.h"

namespace fusewell::cli {
namespace {

// What follows from an op's body, for its usual fp32 call. A fused op has no body of its own.
struct Derived {
  std::string body;
  std::vector<std::string> tmp_buffers;
};

absl::StatusOr<Derived> Derive(const OpDef& op) {
  Derived derived;
  if (op.is_fused()) return derived;
  const auto inputs = TypicalInputs(op, {DType::kF32, ShapeOf({8, 64})});
  FW_ASSIGN_OR_RETURN(const OpBody body, BodyOf(op, inputs));
  derived.body = ToText(body.graph, {.separator = "; "});
  for (const Family family : {Family::kCpu, Family::kAscend910B, Family::kAscend950}) {
    const std::optional<Platform> platform = FindPlatform(NameOf(family));
    FW_ASSERT(platform);
    FW_ASSIGN_OR_RETURN(const OpPlan plan, PlanOp(op, inputs, {}, *platform));
    for (const TmpBuffer& buffer : plan.stages.front().tmp_buffers) {
      derived.tmp_buffers.push_back(ToString(TmpBufferEntry{platform->name, buffer}));
    }
  }
  return derived;
}

template <typename Port>
std::string PortsText(const std::vector<Port>& ports) {
  return absl::StrJoin(ports, ", ", [](std::string* out, const Port& port) {
    absl::StrAppend(out, port.name, port.optional ? "?" : "");
  });
}

template <typename Port>
Json PortsJson(const std::vector<Port>& ports) {
  Json::Array list;
  for (const Port& port : ports) {
    list.emplace_back(Json::Object{{"name", port.name}, {"optional", port.optional}});
  }
  return list;
}

Json DefaultJson(const Attribute& value) {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, std::shared_ptr<const Tensor>>) {
          return Json();
        } else {
          return Json(held);
        }
      },
      value);
}

Json ToJson(const OpDef& op, const Derived& derived) {
  Json::Object attributes;
  for (const auto& [name, fallback] : op.attributes) {
    attributes.emplace_back(name, DefaultJson(fallback));
  }
  return Json::Object{{"name", op.name},
                      {"summary", op.summary},
                      {"inputs", PortsJson(op.inputs)},
                      {"outputs", PortsJson(op.outputs)},
                      {"attributes", std::move(attributes)},
                      {"body", derived.body},
                      {"tmp_buffers", derived.tmp_buffers}};
}

void Print(const OpDef& op, const Derived& derived) {
  PrintLine(absl::StrCat(op.name, ": ", op.summary));
  auto line = [](std::string_view label, const std::string& text) {
    if (!text.empty()) PrintField(label, {text});
  };
  line("inputs", PortsText(op.inputs));
  line("outputs", PortsText(op.outputs));
  line("attributes", absl::StrJoin(op.attributes, ", ", [](std::string* out, const auto& one) {
         absl::StrAppend(out, one.name, "=", ToString(one.fallback));
       }));
  line("body", derived.body);
  PrintField("tmp buffers", derived.tmp_buffers);
}

class OpsCommand : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Optional("OP", name_, "Show this op's inputs, attributes, body and tmp buffers");
    arguments.JsonFlag(json_);
  }

  absl::StatusOr<Exit> Run() override {
    FW_RETURN_IF_ERROR(name_.empty() ? List() : Show());
    return Exit::kSuccess;
  }

 private:
  absl::Status List() const {
    Json::Array list;
    for (const OpDef& op : AllOps()) {
      if (json_) {
        FW_ASSIGN_OR_RETURN(const Derived derived, Derive(op));
        list.push_back(ToJson(op, derived));
      } else {
        PrintLine(absl::StrFormat("%-16s %s", op.name, op.summary));
      }
    }
    if (json_) PrintJson(Json::Object{{"ops", std::move(list)}});
    return absl::OkStatus();
  }

  absl::Status Show() const {
    FW_ASSIGN_OR_RETURN(const OpDef* op, ParseOpName(name_));
    FW_ASSIGN_OR_RETURN(const Derived derived, Derive(*op));
    if (json_) {
      PrintJson(ToJson(*op, derived));
    } else {
      Print(*op, derived);
    }
    return absl::OkStatus();
  }

  std::string name_;
  bool json_ = false;
};

const bool kOpsRegistered =
    Register<OpsCommand>({.name = "ops",
                          .summary = "List the registered ops, or show one",
                          .examples = {"fusewell ops", "fusewell ops WelfordUpdate --json"}});

}  // namespace
}  // namespace fusewell::cli
