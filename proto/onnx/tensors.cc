#include "proto/onnx/tensors.h"

#include <array>
#include <variant>

#include "dialects/onnx/dialect.h"
#include "graph/status.h"
#include "proto/onnx/walk.h"

namespace fusewell::onnx_file {
namespace {

using onnx::TensorProto;

// Bits per element, indexed by TensorProto.DataType.
constexpr std::array kBits = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                              64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};

int BitsOf(int data_type) {
  return data_type >= 0 && data_type < std::ssize(kBits) ? kBits[data_type] : 0;
}

// Calls visit(field, bytes of data per entry) for the field that holds a tensor without raw data.
template <typename Visit>
auto WithTypedField(const TensorProto& tensor, const Visit& visit) {
  const int bytes = (BitsOf(tensor.data_type()) + 7) / 8;
  switch (tensor.data_type()) {
    case TensorProto::FLOAT:
    case TensorProto::COMPLEX64:
      return visit(tensor.float_data(), 4);
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX128:
      return visit(tensor.double_data(), 8);
    case TensorProto::INT64:
      return visit(tensor.int64_data(), bytes);
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return visit(tensor.uint64_data(), bytes);
    default:
      return visit(tensor.int32_data(), bytes);
  }
}

absl::StatusOr<int64_t> CountOf(const TensorProto& tensor) {
  return ByteSize(DType::kU8, {tensor.dims().begin(), tensor.dims().end()});
}

absl::Status Check(const TensorProto& tensor, ExternalData& external) {
  if (tensor.data_type() == TensorProto::UNDEFINED) return Invalid("it has no element type");
  if (IsExternal(tensor)) return external.Locate(tensor).status();
  FW_ASSIGN_OR_RETURN(const std::optional<int64_t> needed, RawSize(tensor));
  if (tensor.data_type() == TensorProto::STRING && *CountOf(tensor) != tensor.string_data_size()) {
    return Invalid("its shape needs ", *CountOf(tensor), " strings, but it has ",
                   tensor.string_data_size());
  }
  const auto size = [](const auto& field, int64_t bytes) { return field.size() * bytes; };
  const int64_t held =
      tensor.raw_data().empty() ? WithTypedField(tensor, size) : std::ssize(tensor.raw_data());
  if (!needed || held == *needed) return absl::OkStatus();
  return Invalid("its shape needs ", *needed, " bytes, but it has ", held);
}

}  // namespace

Type TypeOf(const TensorProto& tensor) {
  return {FromOnnxType(tensor.data_type()), Shape(tensor.dims().begin(), tensor.dims().end())};
}

bool IsSmall(const TensorProto& tensor) {
  return CountOf(tensor).value_or(0) <= kMaxLoadedElements;
}

absl::StatusOr<std::optional<int64_t>> RawSize(const TensorProto& tensor) {
  FW_ASSIGN_OR_RETURN(const int64_t count, CountOf(tensor));
  int64_t bits = BitsOf(tensor.data_type());
  if (bits == 0) return std::nullopt;
  if (__builtin_mul_overflow(bits, count, &bits)) return Invalid("the size of its shape overflows");
  return bits / 8 + (bits % 8 != 0);
}

absl::Status CheckTensors(const onnx::ModelProto& model, ExternalData& external) {
  absl::Status first;
  ForEachTensor(model, [&](const TensorProto& tensor) {
    const absl::Status status = Check(tensor, external);
    if (status.ok() || !first.ok()) return;
    first = tensor.name().empty()
                ? Invalid("a constant is bad: ", status.message())
                : Invalid("the tensor '", tensor.name(), "' is bad: ", status.message());
  });
  return first;
}

absl::StatusOr<std::string> BytesOf(const TensorProto& tensor, ExternalData& external) {
  if (IsExternal(tensor)) return external.Read(tensor);
  if (!tensor.raw_data().empty()) return tensor.raw_data();
  if (BitsOf(tensor.data_type()) == 0) return tensor.SerializeAsString();
  return WithTypedField(tensor, [](const auto& field, int size) {
    std::string bytes;
    for (const auto& entry : field) bytes.append(reinterpret_cast<const char*>(&entry), size);
    return bytes;
  });
}

absl::StatusOr<std::shared_ptr<const Tensor>> Load(const TensorProto& tensor,
                                                   ExternalData& external, int64_t limit) {
  const DType dtype = FromOnnxType(tensor.data_type());
  FW_ASSIGN_OR_RETURN(const int64_t count, CountOf(tensor));
  if (dtype == DType::kOther || count > limit) return nullptr;
  FW_ASSIGN_OR_RETURN(const std::string bytes, BytesOf(tensor, external));
  FW_ASSIGN_OR_RETURN(
      Tensor loaded, Tensor::FromBytes(dtype, {tensor.dims().begin(), tensor.dims().end()}, bytes));
  return std::make_shared<const Tensor>(std::move(loaded));
}

void Store(const Tensor& tensor, TensorProto& proto) {
  proto.set_data_type(ToOnnxType(tensor.dtype()));
  proto.mutable_dims()->Assign(tensor.dims().begin(), tensor.dims().end());
  proto.set_raw_data(tensor.bytes());
}

}  // namespace fusewell::onnx_file
