#include "proto/onnx/external_data.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/numbers.h"
#include "graph/status.h"
#include "proto/onnx/tensors.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

namespace fs = std::filesystem;

// The layout of a new file of weights. Tensors that shared their bytes still do.
class Packing {
 public:
  // Returns the new offset. Runtimes map large tensors into memory, which needs whole pages.
  int64_t Add(const Extent& extent) {
    const int64_t alignment = extent.length >= 1 << 20 ? 1 << 16 : 64;
    const auto [entry, is_new] =
        offsets_.try_emplace({extent.file.string(), extent.offset, extent.length},
                             (size_ + alignment - 1) / alignment * alignment);
    if (is_new) {
      pieces_.push_back({entry->second - size_, extent});
      size_ = entry->second + extent.length;
    }
    return entry->second;
  }

  absl::Status Write(Consume consume) const {
    for (const Piece& piece : pieces_) {
      FW_RETURN_IF_ERROR(consume(std::string(piece.padding, '\0')));
      FW_RETURN_IF_ERROR(Stream(piece.source, consume));
    }
    return absl::OkStatus();
  }

  int64_t size() const { return size_; }

 private:
  struct Piece {
    int64_t padding;
    Extent source;
  };
  std::vector<Piece> pieces_;
  std::map<std::tuple<std::string, int64_t, int64_t>, int64_t> offsets_;
  int64_t size_ = 0;
};

void PointTo(onnx::TensorProto& tensor, const std::string& file, int64_t offset, int64_t length) {
  // A checksum is that of the old file.
  erase_if(*tensor.mutable_external_data(), [](const onnx::StringStringEntryProto& entry) {
    return entry.key() == "location" || entry.key() == "offset" || entry.key() == "length" ||
           entry.key() == "checksum";
  });
  const auto add = [&](std::string_view key, const std::string& value) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  add("location", file);
  add("offset", absl::StrCat(offset));
  add("length", absl::StrCat(length));
}

}  // namespace

absl::StatusOr<Extent> ExternalData::Locate(const onnx::TensorProto& tensor) {
  std::string location;
  int64_t offset = 0;
  int64_t length = 0;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? offset : length;
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0) {
      return Invalid("its external data has the ", entry.key(), " '", entry.value(), "'");
    }
  }
  FW_ASSIGN_OR_RETURN(const Extent file, files_.Find(location));
  FW_ASSIGN_OR_RETURN(const std::optional<int64_t> needed, RawSize(tensor));
  if (length == 0) length = needed.value_or(std::max<int64_t>(file.length - offset, 0));
  if (needed && length != *needed) {
    return Invalid("its shape needs ", *needed, " bytes, but its external data has ", length);
  }
  if (length > file.length - offset) {
    return Invalid("its external data file '", location, "' is truncated: it has ", file.length,
                   " bytes, and the tensor needs ", length, " from offset ", offset);
  }
  return Extent{file.file, offset, length};
}

absl::StatusOr<std::string> ExternalData::Read(const onnx::TensorProto& tensor) {
  FW_ASSIGN_OR_RETURN(const Extent extent, Locate(tensor));
  return ReadExtent(extent);
}

absl::StatusOr<WeightCopy> ExternalData::Relocate(onnx::ModelProto& model, const fs::path& output) {
  std::vector<onnx::TensorProto*> tensors;
  ForEachTensor(model, [&](onnx::TensorProto& tensor) {
    if (IsExternal(tensor)) tensors.push_back(&tensor);
  });
  FW_ASSIGN_OR_RETURN(const bool stay, files_.ReachableFrom(output));
  if (stay || tensors.empty()) return WeightCopy();

  Packing packing;
  std::vector<std::pair<int64_t, int64_t>> places;
  for (const onnx::TensorProto* tensor : tensors) {
    FW_ASSIGN_OR_RETURN(const Extent extent, Locate(*tensor));
    places.emplace_back(packing.Add(extent), extent.length);
  }
  const auto name = [&](int number) {
    return absl::StrCat(output.filename().string(), number == 0 ? "" : absl::StrCat(".", number),
                        ".data");
  };
  FW_ASSIGN_OR_RETURN(WeightCopy copy,
                      CopyBeside(output, name, packing.size(),
                                 [&](Consume consume) { return packing.Write(consume); }));
  for (size_t i = 0; i < tensors.size(); ++i) {
    PointTo(*tensors[i], copy.name, places[i].first, places[i].second);
  }
  files_ = WeightFiles(output);
  return copy;
}

}  // namespace fusewell::onnx_file
