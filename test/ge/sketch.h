// Writes GE graphs for tests, and takes them through the file path.
//
//   Sketch g;
//   g.Data("x", {4, 8});
//   g.Op("y", "Exp", {"x"}, {{"base", 2.0}});
//   g.Output({"y"});
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "proto/ge/ge_ir.pb.h"
#include "proto/model.h"

namespace fusewell::test {

using ge_file::ModelDef;
using ge_file::OpDef;

// An input is "node", "node:1", "^node" for a control edge, or "" for none. Only Data and Const
// have types, as in a graph that GE has not inferred yet.
class Sketch {
 public:
  OpDef& Data(const std::string& name, const Ints& dims, DType dtype = DType::kF32);
  OpDef& Const(const std::string& name, const Tensor& value,
               const std::vector<std::string>& inputs = {});
  OpDef& Op(const std::string& name, const std::string& type,
            const std::vector<std::string>& inputs, const Attributes& attributes = {},
            int outputs = 1);
  // NetOutput and the graph's list.
  void Output(const std::vector<std::string>& ports);

  // y = softmax(x) in the five nodes max, sub, exp, sum and y, with the constant axes.
  void Softmax(const std::string& x);
  // y = (x - m) / sqrt(v + eps), where m and v are the moments of the last axis.
  void Standardize(const std::string& x);

  OpDef& operator[](const std::string& name);
  ge_file::GraphDef& graph() { return *model.mutable_graph(0); }

  ModelDef model = [] {
    ModelDef empty;
    empty.add_graph()->set_name("main");
    return empty;
  }();
};

// x is f32[4, 8].
Sketch SoftmaxSketch();

// A new folder that goes with this object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path Write(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path path_;
};

Report Fuse(Model& model, Emit emit = Emit::kBuiltin);

struct Fused {
  Sketch after;
  Report report;
  std::string text;
};

// Also checks that the result opens, and that comparing the two files finds no difference.
Fused Fuse(const Sketch& sketch, Emit emit = Emit::kBuiltin, const std::string& platform = "");

std::vector<std::string> TypesOf(const Sketch& sketch);
std::vector<std::string> InputsOf(const OpDef& op);
std::string ReasonsOf(const Report& report);
std::string TextOf(const google::protobuf::Message& message);

}  // namespace fusewell::test
