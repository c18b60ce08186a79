#include "proto/ge/external_weights.h"

#include "dialects/ge/ge_graph.h"
#include "graph/status.h"
#include "proto/ge/attributes.h"
#include "proto/weight_copy.h"

namespace fusewell::ge_file {
namespace {

namespace fs = std::filesystem;

// Returns the copy's name.
absl::StatusOr<std::string> Copy(const Extent& source, const std::string& location,
                                 const fs::path& output) {
  const std::string wanted = fs::path(location).lexically_normal().string();
  const auto name = [&](int number) {
    return number == 0 ? wanted : absl::StrCat(wanted, ".", number);
  };
  FW_ASSIGN_OR_RETURN(const WeightCopy copy,
                      CopyBeside(output, name, source.length,
                                 [&](Consume consume) { return Stream(source, consume); }));
  FW_RETURN_IF_ERROR(copy.Commit());
  return copy.name;
}

// The attributes that name a weight file in the model's folder. A FileConstant is never read here,
// and its path may as well be one on the machine that will run the model.
std::vector<AttrDef*> LocationsIn(ModelDef& model, WeightFiles& files) {
  std::vector<AttrDef*> locations;
  for (GraphDef& graph : *model.mutable_graph()) {
    for (OpDef& op : *graph.mutable_op()) {
      if (op.type() != "FileConstant" && !(IsGeConstant(op.type()) && IsExternal(op))) continue;
      for (auto& [name, value] : *op.mutable_attr()) {
        if ((name == kLocation || name == "file_path") && files.Find(value.s()).ok())
          locations.push_back(&value);
      }
    }
  }
  return locations;
}

}  // namespace

bool IsExternal(const OpDef& op) {
  return op.attr().contains(kLocation) && op.attr().contains("length");
}

absl::StatusOr<Extent> Locate(const OpDef& op, WeightFiles& files) {
  const std::string& location = Get(op.attr(), kLocation).s();
  const int64_t length = Get(op.attr(), "length").i();
  FW_ASSIGN_OR_RETURN(Extent extent, files.Find(location));
  if (length <= 0 || length > extent.length) {
    return Invalid("its external data file '", location, "' has ", extent.length, " bytes, not ",
                   length);
  }
  extent.length = length;
  return extent;
}

absl::Status CopyWeights(ModelDef& model, WeightFiles& files, const fs::path& output) {
  const std::vector<AttrDef*> locations = LocationsIn(model, files);
  FW_ASSIGN_OR_RETURN(const bool stay, files.ReachableFrom(output));
  if (stay) return absl::OkStatus();
  std::vector<std::string> names;
  for (const AttrDef* location : locations) {
    FW_ASSIGN_OR_RETURN(const Extent source, files.Find(location->s()));
    FW_ASSIGN_OR_RETURN(names.emplace_back(), Copy(source, location->s(), output));
  }
  for (size_t i = 0; i < names.size(); ++i) locations[i]->set_s(names[i]);
  files = WeightFiles(output);
  return absl::OkStatus();
}

}  // namespace fusewell::ge_file
