#include "proto/native/message_file.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "graph/status.h"
#include "proto/native/graph.pb.h"
#include "proto/text_message.h"

namespace fusewell::native {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::TextFormat;

constexpr int kMaxNesting = 32;
constexpr size_t kLineWidth = 100;

absl::Status CheckVersion(const pb::Versioned& file) {
  if (!file.has_version()) return Invalid("it has no version; add 'version: ", kFileVersion, "'");
  if (file.version() == kFileVersion) return absl::OkStatus();
  return Invalid("it has format version ", file.version(), ", and this release reads version ",
                 kFileVersion);
}

std::string PrintValue(const Message& message, const FieldDescriptor* field, int index) {
  static const TextFormat::Printer* const printer = [] {
    auto* made = new TextFormat::Printer;
    made->SetUseUtf8StringEscaping(true);
    return made;
  }();
  std::string text;
  printer->PrintFieldValueToString(message, field, index, &text);
  return text;
}

std::string PrintBlock(const Message& message, const FieldDescriptor* field, int index,
                       const std::string& indent);

// A value too long for a line has one per list entry, or per statement of a program. Adjacent
// string literals are one string.
std::string PrintField(const Message& message, const FieldDescriptor* field,
                       const std::string& indent) {
  const std::string head = absl::StrCat(field->name(), ": ");
  const std::string line_break = absl::StrCat("\n", indent, "  ");
  const auto fits = [&](const std::string& text) {
    return indent.size() + head.size() + text.size() <= kLineWidth;
  };
  if (!field->is_repeated()) {
    const std::string value = PrintValue(message, field, -1);
    if (fits(value)) return head + value;
    return head + absl::StrReplaceAll(value, {{"; ", absl::StrCat("; \"", line_break, "\"")}});
  }
  std::vector<std::string> values(message.GetReflection()->FieldSize(message, field));
  for (int i = 0; i < std::ssize(values); ++i) values[i] = PrintValue(message, field, i);
  const bool is_text = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
  if (is_text && values.size() == 1) return head + values[0];
  const std::string list = absl::StrCat("[", absl::StrJoin(values, ", "), "]");
  if (!is_text || fits(list)) return head + list;
  return absl::StrCat(head, "[", line_break, absl::StrJoin(values, "," + line_break), "]");
}

std::vector<std::string> PrintFields(const Message& message, const std::string& indent) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  std::vector<std::string> entries;
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) {
      entries.push_back(PrintField(message, field, indent));
      continue;
    }
    for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
      entries.push_back(PrintBlock(message, field, i, indent));
    }
  }
  return entries;
}

std::string PrintBlock(const Message& message, const FieldDescriptor* field, int index,
                       const std::string& indent) {
  const std::string inner = indent + "  ";
  const std::vector<std::string> entries =
      PrintFields(message.GetReflection()->GetRepeatedMessage(message, field, index), inner);
  std::string line = absl::StrCat(field->name(), " { ", absl::StrJoin(entries, " "), " }");
  if (indent.size() + line.size() <= kLineWidth) return line;
  return absl::StrCat(field->name(), " {\n", inner, absl::StrJoin(entries, "\n" + inner), "\n",
                      indent, "}");
}

}  // namespace

absl::Status Locations::At(std::string_view field, int index, const absl::Status& cause) const {
  if (cause.ok() || descriptor_ == nullptr) return cause;
  // The field may be written many times, and each time hold one entry or a list in brackets.
  for (uint32_t occurrence = 0;; ++occurrence) {
    const auto found = tree_.GetFieldLocation(descriptor_->FindFieldByName(field), occurrence);
    if (!found.ok()) return cause;
    const int entries = static_cast<int>(found->values.size());
    if (index < entries) {
      const auto start = entries == 1 ? found->full.start : found->values[index].start;
      return ErrorAt(start.line, start.column, cause.message());
    }
    index -= entries;
  }
}

absl::Status ParseText(std::string_view text, Message& message, Locations& locations) {
  // The version comes first: a later one may have fields that this one cannot parse.
  pb::Versioned file;
  TextFormat::Parser lenient;
  lenient.AllowUnknownField(true);
  ParseTextMessage(text, file, kMaxNesting, lenient).IgnoreError();
  if (file.has_version()) FW_RETURN_IF_ERROR(CheckVersion(file));

  locations.descriptor_ = message.GetDescriptor();
  TextFormat::Parser strict;
  strict.WriteLocationsTo(&locations.tree_);
  FW_RETURN_IF_ERROR(ParseTextMessage(text, message, kMaxNesting, strict));
  if (message.ByteSizeLong() == 0) return Invalid("it is empty, or all of it is a comment");
  return CheckVersion(file);
}

absl::Status ParseBinary(std::string_view bytes, Message& message) {
  const absl::Status damaged = Invalid("it is truncated, or not in Fusewell's binary format");
  pb::Versioned file;
  if (!file.ParseFromString(bytes) || !file.has_version()) return damaged;
  FW_RETURN_IF_ERROR(CheckVersion(file));
  if (!message.ParseFromString(bytes)) return damaged;
  const size_t size = message.ByteSizeLong();
  message.DiscardUnknownFields();
  return size == message.ByteSizeLong() ? absl::OkStatus() : damaged;
}

std::string PrintText(const Message& message) {
  return absl::StrJoin(PrintFields(message, ""), "\n") + "\n";
}

}  // namespace fusewell::native
