#include "proto/ge/container.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <climits>

#include "graph/status.h"
#include "proto/text_message.h"

namespace fusewell::ge_file {
namespace {

constexpr int kMaxNesting = 100;  // As protobuf has it for the binary form.

}  // namespace

absl::StatusOr<Container> ParseBinary(std::string_view bytes) {
  Container container;
  if (!container.model.ParseFromString(bytes)) {
    return Invalid("it is truncated, nested deeper than ", kMaxNesting,
                   " messages, or not a GE model");
  }
  return container;
}

absl::StatusOr<Container> ParseText(std::string_view text) {
  Container whole = {.form = Form::kText};
  const absl::Status as_model = ParseTextMessage(text, whole.model, kMaxNesting);
  if (as_model.ok()) return whole;
  if (whole.model.graph_size() > 0) return as_model;
  Container bare = {.form = Form::kBareGraph};
  const absl::Status as_graph = ParseTextMessage(text, *bare.model.add_graph(), kMaxNesting);
  if (as_graph.ok()) return bare;
  // The reading that got further is the one that was meant.
  return whole.model.ByteSizeLong() > bare.model.graph(0).ByteSizeLong() ? as_model : as_graph;
}

absl::StatusOr<std::string> PrintBinary(const Container& container) {
  if (container.model.ByteSizeLong() > INT_MAX) return Invalid("the model would exceed 2 GiB");
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    container.model.SerializeWithCachedSizes(&stream);
  }
  // Protobuf checks strings only when it reads the binary form.
  if (container.form != Form::kBinary && !ModelDef().ParseFromString(bytes)) {
    return Invalid("a name in the model is not UTF-8, which an .air file requires");
  }
  return bytes;
}

absl::StatusOr<std::string> PrintText(const Container& container) {
  ModelDef named = container.model;
  named.DiscardUnknownFields();
  if (named.ByteSizeLong() != container.model.ByteSizeLong()) {
    return Invalid("the model has fields that only the binary form can keep; write an .air file");
  }
  const google::protobuf::Message* message = &named;
  if (container.form == Form::kBareGraph) message = &named.graph(0);
  std::string text;
  FW_ASSERT(google::protobuf::TextFormat::PrintToString(*message, &text));
  return text;
}

}  // namespace fusewell::ge_file
