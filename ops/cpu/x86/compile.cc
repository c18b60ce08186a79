#include "ops/cpu/x86/compile.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "absl/types/span.h"
#include "ops/cpu/x86/loops.h"

namespace fusewell::cpu::x86 {
namespace {

// Kernels keep their code alive, so the cache may forget it at any time.
constexpr size_t kMostCached = 512;

// Pages that hold the code and then its constants. They are never writable and executable at once.
class MachineCode final : public Executable {
 public:
  static std::shared_ptr<const Executable> Of(const Assembler& code) {
    const auto code_bytes =
        static_cast<size_t>(RoundUp(static_cast<int64_t>(code.getSize()), kCacheLine));
    const size_t bytes = code_bytes + code.constants.all().size() * code.isa.vector_bytes();
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    auto result = std::make_shared<MachineCode>(pages, code_bytes, bytes);
    std::memcpy(pages, code.getCode(), code.getSize());
    uint32_t* constant = result->constants_;
    for (const Words& words : code.constants.all()) {
      constant = std::copy_n(words.begin(), code.isa.lanes(), constant);
    }
    return mprotect(pages, bytes, PROT_READ | PROT_EXEC) == 0 ? result : nullptr;
  }

  MachineCode(void* pages, size_t code_bytes, size_t bytes)
      : pages_(pages),
        bytes_(bytes),
        constants_(reinterpret_cast<uint32_t*>(static_cast<char*>(pages) + code_bytes)) {}
  ~MachineCode() override { munmap(pages_, bytes_); }
  MachineCode(const MachineCode&) = delete;
  MachineCode& operator=(const MachineCode&) = delete;

  // UBSan would look for a function's type in the bytes before its code.
  __attribute__((no_sanitize("undefined"))) void Run(const Frame& frame) const override {
    reinterpret_cast<void (*)(const Frame*, const uint32_t*)>(pages_)(&frame, constants_);
  }

 private:
  void* pages_;
  size_t bytes_;
  uint32_t* constants_;
};

std::shared_ptr<const Executable> Generate(const Routine& routine, Isa isa) {
  Assembler code(isa);
  for (const Sweep& sweep : routine.sweeps) EmitSweep(code, routine, sweep);
  code.Finish();
  return MachineCode::Of(code);
}

Ints KeyOf(const Routine& routine, Isa isa) {
  Ints key = {isa.avx512,    routine.across_rows, routine.last_rows,
              routine.lines, routine.cols,        std::ssize(routine.operands)};
  for (const auto& [base, dtype, offset, strides, period, streamed_bytes] : routine.operands) {
    key.insert(key.end(), {base, static_cast<int64_t>(dtype), offset, strides[kRow], strides[kLine],
                           strides[kCol], period, streamed_bytes});
  }
  for (const Sweep& sweep : routine.sweeps) {
    key.insert(key.end(), {sweep.per_row, sweep.when, std::ssize(sweep.code)});
    for (const auto& [code, args, operand, constant] : sweep.code) {
      key.insert(key.end(), {static_cast<int64_t>(code), args[0], args[1], args[2], operand,
                             std::bit_cast<int32_t>(constant)});
    }
  }
  return key;
}

std::shared_ptr<const Executable> Compile(const Routine& routine, Isa isa) {
  struct Cache {
    std::mutex mutex;
    std::map<Ints, std::shared_ptr<const Executable>> code;
  };
  static auto* const kCache = new Cache;
  // Nobody waits for the cache: in the child of a fork its lock may be held for good.
  const std::unique_lock lock(kCache->mutex, std::try_to_lock);
  if (!lock) return Generate(routine, isa);
  if (kCache->code.size() >= kMostCached) kCache->code.clear();
  std::shared_ptr<const Executable>& code = kCache->code[KeyOf(routine, isa)];
  if (code == nullptr) code = Generate(routine, isa);
  return code;
}

}  // namespace

bool CanGenerateCode() { return Generate({}, {}) != nullptr; }

std::shared_ptr<const Executable> CompileForAvx512(const Routine& routine) {
  return Compile(routine, {true});
}
std::shared_ptr<const Executable> CompileForAvx2(const Routine& routine) {
  return Compile(routine, {false});
}

}  // namespace fusewell::cpu::x86
