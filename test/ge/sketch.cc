#include "test/ge/sketch.h"

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "dialects/ge/port_types.h"
#include "proto/compare_models.h"
#include "proto/ge/attributes.h"
#include "proto/ge/descriptors.h"
#include "proto/read_file.h"
#include "test/support/tensors.h"

namespace fusewell::test {
namespace {

std::string Port(const std::string& input) {
  if (input.starts_with('^')) return input.substr(1) + ":-1";
  return input.empty() || input.find(':') != std::string::npos ? input : input + ":0";
}

}  // namespace

OpDef& Sketch::Op(const std::string& name, const std::string& type,
                  const std::vector<std::string>& inputs, const Attributes& attributes,
                  int outputs) {
  const ge_file::TensorDescriptor blank = ge_file::WriteDesc({.dtype = kGeFloat});
  OpDef& op = *graph().add_op();
  op.set_name(name);
  op.set_type(type);
  for (const std::string& input : inputs) {
    op.add_input(Port(input));
    if (!input.starts_with('^')) *op.add_input_desc() = blank;
  }
  for (const auto& [key, value] : attributes)
    (*op.mutable_attr())[key] = ge_file::WriteAttribute(value);
  for (int i = 0; i < outputs; ++i) *op.add_output_desc() = blank;
  return op;
}

OpDef& Sketch::Data(const std::string& name, const Ints& dims, DType dtype) {
  OpDef& op = Op(name, "Data", {""}, {{"index", int64_t{graph().input_size()}}});
  graph().add_input(Port(name));
  *op.mutable_output_desc(0) =
      ge_file::WriteDesc({.dtype = CannNumberOf(dtype), .dims = dims, .inferred = true});
  return op;
}

OpDef& Sketch::Const(const std::string& name, const Tensor& value,
                     const std::vector<std::string>& inputs) {
  OpDef& op = Op(name, "Const", inputs, {{"value", std::make_shared<const Tensor>(value)}});
  *op.mutable_output_desc(0) = ge_file::WriteDesc(DescOf(value.type()));
  return op;
}

void Sketch::Output(const std::vector<std::string>& ports) {
  Op("out", "NetOutput", ports, {}, 0);
  for (const std::string& port : ports) graph().add_output(Port(port));
}

void Sketch::Softmax(const std::string& x) {
  Const("axes", Tensor::OfInts({-1}));
  Op("max", "ReduceMax", {x, "axes"}, {{"keep_dims", true}});
  Op("sub", "Sub", {x, "max"});
  Op("exp", "Exp", {"sub"});
  Op("sum", "ReduceSum", {"exp", "axes"}, {{"keep_dims", true}});
  Op("y", "RealDiv", {"exp", "sum"});
}

void Sketch::Standardize(const std::string& x) {
  Const("axes", Tensor::OfInts({-1}));
  Const("eps", Tensor::Of(DType::kF32, {}, {1e-5}));
  Op("m", "ReduceMean", {x, "axes"}, {{"keep_dims", true}});
  Op("d", "Sub", {x, "m"});
  Op("dd", "Square", {"d"});
  Op("v", "ReduceMean", {"dd", "axes"}, {{"keep_dims", true}});
  Op("ve", "Add", {"v", "eps"});
  Op("sd", "Sqrt", {"ve"});
  Op("y", "RealDiv", {"d", "sd"});
}

OpDef& Sketch::operator[](const std::string& name) {
  for (OpDef& op : *graph().mutable_op()) {
    if (op.name() == name) return op;
  }
  throw std::runtime_error("no node " + name + " in\n" + TextOf(model));
}

Sketch SoftmaxSketch() {
  Sketch g;
  g.Data("x", {4, 8});
  g.Softmax("x");
  g.Output({"y"});
  return g;
}

Scratch::Scratch() {
  std::string pattern = testing::TempDir() + "fusewell ge XXXXXX";
  path_ = mkdtemp(pattern.data());
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Scratch::Write(const std::string& name, const std::string& contents) const {
  const std::filesystem::path path = path_ / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

Report Fuse(Model& model, Emit emit) {
  PassOptions options = {.emit = emit};
  model.Configure(options);
  Pass pass(model.dialect(), options);
  EXPECT_EQ(model.Rewrite([&](const HostGraph& graph) { return pass.Run(graph); }),
            absl::OkStatus());
  return pass.report();
}

Fused Fuse(const Sketch& sketch, Emit emit, const std::string& platform) {
  const Scratch folder;
  const auto before = folder.Write("before.air", sketch.model.SerializeAsString());
  const std::unique_ptr<Model> model = Must(OpenModel(before, {.platform = platform}));
  Fused fused = {.report = Fuse(*model, emit), .text = model->ToText()};
  EXPECT_EQ(model->Save(folder / "after.air"), absl::OkStatus());
  EXPECT_TRUE(fused.after.model.ParseFromString(Must(ReadFile(folder / "after.air"))));
  for (const Difference& difference :
       Must(CompareModels(before, folder / "after.air")).differences) {
    ADD_FAILURE() << difference.name << ": " << difference.reason << "\n" << fused.text;
  }
  return fused;
}

std::vector<std::string> TypesOf(const Sketch& sketch) {
  std::vector<std::string> types;
  for (const OpDef& op : sketch.model.graph(0).op()) types.push_back(op.type());
  return types;
}

std::vector<std::string> InputsOf(const OpDef& op) {
  return {op.input().begin(), op.input().end()};
}

std::string ReasonsOf(const Report& report) {
  std::string reasons;
  for (const LeftGroup& group : report.left) reasons += group.reason + "\n";
  return reasons;
}

std::string TextOf(const google::protobuf::Message& message) {
  std::string text;
  EXPECT_TRUE(google::protobuf::TextFormat::PrintToString(message, &text));
  return text;
}

}  // namespace fusewell::test
