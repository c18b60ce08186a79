#include "proto/ge/descriptors.h"

#include <algorithm>
#include <climits>

#include "absl/strings/str_split.h"
#include "dialects/ge/port_types.h"
#include "proto/ge/attributes.h"

namespace fusewell::ge_file {
namespace {

constexpr std::string_view kOriginName = "_datadump_origin_name";
constexpr std::string_view kOriginIndex = "_datadump_origin_output_index";

// The ge::DataType of each of the schema's first numbers. From there on they agree up to bf16, and
// then the schema's are one less.
constexpr int kFirstTypes[] = {kCannUndefined, 0, 1, 2, 4, 6, 7, 3, 9, 8, 10, 12, 11};

int ReadType(DataType type) {
  if (type < 0 || type > DT_HIFLOAT4) return kCannUndefined;
  if (type < std::ssize(kFirstTypes)) return kFirstTypes[type];
  return type <= DT_BF16 ? type : type + 1;
}

DataType WriteType(int type) {
  for (int number = DataType_MIN; number <= DataType_MAX; ++number) {
    if (ReadType(static_cast<DataType>(number)) == type) return static_cast<DataType>(number);
  }
  return DT_UNDEFINED;
}

int ReadFormat(const AttrDef& number, std::string_view name) {
  return number.has_i() ? static_cast<int>(number.i()) : ParseGeFormat(name);
}

std::optional<std::vector<std::string>> ReadExtents(const TensorDescriptor& descriptor) {
  for (const AttrGroups::Group& group : descriptor.attr_groups().attr_group_def()) {
    const auto& extents = group.tensor_attr_group().origin_symbol_shape();
    if (!extents.empty()) return std::vector<std::string>(extents.begin(), extents.end());
  }
  // torchair leaves shapes unset, and notes "Tensor(dtype=torch.float32, shape=torch.Size([s0,
  // 8])".
  constexpr std::string_view kStart = "torch.Size([";
  std::string_view meta = Get(descriptor.attr(), "_meta").s();
  const size_t start = meta.find(kStart);
  if (start == std::string_view::npos) return std::nullopt;
  meta.remove_prefix(start + kStart.size());
  meta = meta.substr(0, meta.find(']'));
  // A function of several arguments would be split with the list.
  for (const std::string_view part : absl::StrSplit(meta, ", ")) {
    if (std::ranges::count(part, '(') != std::ranges::count(part, ')')) return std::nullopt;
  }
  return std::vector<std::string>(absl::StrSplit(meta, ", ", absl::SkipEmpty()));
}

}  // namespace

GeDesc ReadDesc(const TensorDescriptor& descriptor) {
  const AttrMap& attributes = descriptor.attr();
  GeDesc desc;
  const bool has_own_type = attributes.contains("__tensor_desc_data_type__");
  desc.dtype = has_own_type ? kCannUndefined : ReadType(descriptor.dtype());
  desc.dims.assign(descriptor.shape().dim().begin(), descriptor.shape().dim().end());
  desc.inferred = !desc.dims.empty() || Get(attributes, "origin_shape_initialized").b();
  desc.format = ReadFormat(Get(attributes, "format_for_int"), descriptor.layout());
  desc.origin_format =
      ReadFormat(Get(attributes, "origin_format_for_int"), Get(attributes, "origin_format").s());
  for (const auto& row : Get(attributes, "shape_range").list_list_int().list_list_i()) {
    if (row.list_i_size() == 2) desc.range.insert(desc.range.end(), {row.list_i(0), row.list_i(1)});
  }
  const auto& origin_dims = Get(attributes, "origin_shape").list().i();
  desc.origin_dims.assign(origin_dims.begin(), origin_dims.end());
  desc.extents = ReadExtents(descriptor);
  const std::string& origin = Get(attributes, kOriginName).s();
  if (!origin.empty())
    desc.origin = GePort{origin, static_cast<int>(Get(attributes, kOriginIndex).i())};
  return desc;
}

TensorDescriptor WriteDesc(const GeDesc& desc) {
  TensorDescriptor descriptor;
  AttrMap& attributes = *descriptor.mutable_attr();
  descriptor.set_dtype(WriteType(desc.dtype));
  descriptor.mutable_shape()->mutable_dim()->Add(desc.dims.begin(), desc.dims.end());
  descriptor.set_layout(GeFormatName(desc.format));
  descriptor.set_device_type("NPU");
  const int origin_format = desc.origin_format == kGeFormatUnset ? desc.format : desc.origin_format;
  attributes["format_for_int"].set_i(desc.format);
  attributes["origin_format"].set_s(GeFormatName(origin_format));
  attributes["origin_format_for_int"].set_i(origin_format);
  attributes["origin_shape_initialized"].set_b(desc.inferred);
  if (desc.inferred) attributes["origin_shape"] = WriteAttribute(desc.dims);
  for (size_t i = 0; i < desc.range.size(); i += 2) {
    auto& row = *attributes["shape_range"].mutable_list_list_int()->add_list_list_i();
    row.add_list_i(desc.range[i]);
    row.add_list_i(desc.range[i + 1]);
  }
  return descriptor;
}

TensorDef WriteTensor(const Tensor& tensor) {
  TensorDef def;
  *def.mutable_desc() = WriteDesc(DescOf(tensor.type()));
  def.set_data(tensor.bytes());
  return def;
}

void RecordOrigin(const GePort& origin, TensorDescriptor& descriptor) {
  AttrMap& attributes = *descriptor.mutable_attr();
  if (attributes.contains(kOriginName)) return;
  attributes[kOriginName].set_s(origin.node);
  attributes[kOriginIndex].set_i(origin.index);
}

}  // namespace fusewell::ge_file
