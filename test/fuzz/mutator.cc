#include "test/fuzz/mutator.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "graph/status.h"
#include "proto/text_message.h"
#include "test/support/random.h"

namespace fusewell::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::TextFormat;

struct Schema {
  std::string_view format;
  std::string_view message;
  bool is_text;
};

constexpr std::array<Schema, 7> kSchemas = {{
    {"onnx", "onnx.ModelProto", false},
    {"air", "fusewell.ge_file.ModelDef", false},
    {"txt", "fusewell.ge_file.ModelDef", true},
    {"txt", "fusewell.ge_file.GraphDef", true},
    {"txtpb", "fusewell.pb.Graph", true},
    {"binpb", "fusewell.pb.Graph", false},
    {"rules", "fusewell.pb.Rules", true},
}};

// One value in a message. Values travel as text, which gives every type of field the same code.
struct Slot {
  Message* message;
  const Field* field;
  int index;  // -1 if the field is not repeated, or to append to it.

  std::string Get() const {
    std::string text;
    TextFormat::PrintFieldValueToString(*message, field, index, &text);
    return field->message_type() != nullptr ? absl::StrCat("{", text, "}") : text;
  }

  // Text that is no value of the field is dropped.
  void Set(const std::string& text) const {
    struct : google::protobuf::io::ErrorCollector {
      void RecordError(int /*line*/, int /*column*/, std::string_view /*cause*/) override {}
    } silent;
    TextFormat::Parser parser;
    parser.RecordErrorsTo(&silent);
    if (!field->is_repeated()) Remove();
    if (parser.ParseFieldValueFromString(text, field, message) && index >= 0) Remove();
  }

  // The field's last value takes the place of this one.
  void Remove() const {
    const auto& reflection = *message->GetReflection();
    if (index < 0) return reflection.ClearField(message, field);
    reflection.SwapElements(message, field, index, reflection.FieldSize(*message, field) - 1);
    reflection.RemoveLast(message, field);
  }
};

void CollectSlots(Message& message, std::vector<Slot>& slots) {
  const auto& reflection = *message.GetReflection();
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    const bool nests = field->message_type() != nullptr;
    if (!field->is_repeated()) {
      slots.push_back({&message, field, -1});
      if (nests) CollectSlots(*reflection.MutableMessage(&message, field), slots);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      slots.push_back({&message, field, i});
      if (nests) CollectSlots(*reflection.MutableRepeatedMessage(&message, field, i), slots);
    }
  }
}

class Document {
 public:
  static std::optional<Document> Parse(std::string_view format, std::string_view file,
                                       uint32_t seed) {
    constexpr int kMaxNesting = 100;
    for (const Schema& schema : kSchemas) {
      if (schema.format != format) continue;
      const auto* type =
          google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(schema.message);
      std::unique_ptr<Message> root(
          google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
      if (schema.is_text ? ParseTextMessage(file, *root, kMaxNesting).ok()
                         : root->ParseFromString(file)) {
        return Document(std::move(root), schema.is_text, seed);
      }
    }
    return std::nullopt;
  }

  std::string Print() const {
    if (!is_text_) return root_->SerializeAsString();
    TextFormat::Printer printer;
    printer.SetSingleLineMode(true);
    std::string text;
    FW_ASSERT(printer.PrintToString(*root_, &text));
    return text;
  }

  void Mutate() {
    do {
      const std::vector<Slot> slots = Slots();
      if (slots.empty()) return;
      const Slot slot = random_.Pick(slots);
      switch (random_.Between(0, 7)) {
        case 0:
          slot.Remove();
          break;
        case 1:
          AddField(*slot.message);
          break;
        case 2:
        case 3:
        case 4:
          Place(slot, slots);
          break;
        default:
          slot.Set(NewValue(*slot.field, slot.Get()));
      }
    } while (random_.OneIn(3));
  }

  void Graft(Document& donor) {
    if (const std::vector<Slot> parts = donor.Slots(); !parts.empty())
      Place(random_.Pick(parts), Slots());
  }

 private:
  Document(std::unique_ptr<Message> root, bool is_text, uint32_t seed)
      : root_(std::move(root)), is_text_(is_text), random_(seed) {}

  std::vector<Slot> Slots() {
    std::vector<Slot> slots;
    CollectSlots(*root_, slots);
    return slots;
  }

  // Copies a value over or beside another of its field. That rewires nodes and swaps their ops.
  void Place(const Slot& source, std::vector<Slot> targets) {
    std::erase_if(targets, [&](const Slot& slot) { return slot.field != source.field; });
    if (targets.empty()) return;
    Slot target = random_.Pick(targets);
    if (random_.OneIn(4)) target.index = -1;
    target.Set(source.Get());
  }

  void AddField(Message& message) {
    const auto& type = *message.GetDescriptor();
    const Field* field = type.field(static_cast<int>(random_.Between(0, type.field_count() - 1)));
    Slot{&message, field, -1}.Set(NewValue(*field, "\"\""));
  }

  std::string NewValue(const Field& field, std::string_view old) {
    static constexpr std::array kEdgeIntegers = {
        "2147483647", "-2147483648",         "4294967296",          "3037000500",
        "1000000",    "4611686018427387904", "9223372036854775807", "-9223372036854775808"};
    static constexpr std::array kFloats = {"0",    "-0",    "1",      "-1",  "2",    "0.5", "-0.5",
                                           "1e-5", "1e-45", "3.4e38", "inf", "-inf", "nan"};
    switch (field.cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        return "{}";
      case Field::CPPTYPE_STRING:
        return NewString(old);
      case Field::CPPTYPE_FLOAT:
      case Field::CPPTYPE_DOUBLE:
        return random_.Pick(kFloats);
      case Field::CPPTYPE_BOOL:
        return absl::StrCat(random_.Between(0, 1));
      default:  // Axes, extents, element types and opsets are all small.
        if (random_.OneIn(5)) return random_.Pick(kEdgeIntegers);
        return absl::StrCat(random_.Between(-3, random_.OneIn(2) ? 4 : 28));
    }
  }

  // From nothing, libFuzzer often makes a word of its dictionary, such as an op's name.
  std::string NewString(std::string_view quoted) {
    std::string text;
    if (random_.OneIn(2)) absl::CUnescape(quoted.substr(1, quoted.size() - 2), &text);
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    return absl::StrCat("\"", absl::CEscape(text), "\"");
  }

  std::unique_ptr<Message> root_;
  bool is_text_;
  test::Random random_;
};

}  // namespace

std::optional<std::string> Mutate(std::string_view format, std::string_view file, uint32_t seed) {
  auto document = Document::Parse(format, file, seed);
  if (!document) return std::nullopt;
  document->Mutate();
  return document->Print();
}

std::optional<std::string> Graft(std::string_view format, std::string_view file,
                                 std::string_view donor, uint32_t seed) {
  auto document = Document::Parse(format, file, seed);
  auto other = Document::Parse(format, donor, seed);
  if (!document || !other) return std::nullopt;
  document->Graft(*other);
  return document->Print();
}

}  // namespace fusewell::fuzz
