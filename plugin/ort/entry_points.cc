// What libfusewell_ort.so exports: one entry point for custom ops and two for the provider.

#include <string>

#include "plugin/ort/api.h"
#include "plugin/ort/custom_ops.h"
#include "plugin/ort/provider.h"

namespace fusewell::ort {
namespace {

template <typename Function>
OrtStatus* Enter(const OrtApiBase* base, const Function& function) noexcept {
  const OrtApi* api = base->GetApi(kApiVersion);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "Fusewell needs ONNX Runtime 1.24 or newer");
  }
  Ort::InitApi(api);
  return Guard(function);
}

// The provider has no allocator or memory of its own, so tensors pass to it without a copy.
struct Factory : OrtEpFactory {
  explicit Factory(std::string version) : OrtEpFactory{}, runtime_version(std::move(version)) {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "Fusewell"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return FUSEWELL_VERSION; };
    GetSupportedDevices = FindCpu;
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                  const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                  const OrtLogger* logger, OrtEp** provider) noexcept {
      return Guard([&] {
        *provider = NewProvider(Ort::ConstSessionOptions(options), logger,
                                static_cast<Factory*>(self)->runtime_version);
      });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { DeleteProvider(provider); };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

  static OrtStatus* FindCpu(OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                            size_t count, OrtEpDevice** found, size_t room,
                            size_t* found_count) noexcept {
    *found_count = 0;
    for (size_t i = 0; i < count && room > 0; ++i) {
      if (Ort::GetApi().HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU) continue;
      OrtStatus* status = Ort::GetEpApi().CreateEpDevice(self, devices[i], nullptr, nullptr, found);
      *found_count = status == nullptr ? 1 : 0;
      return status;
    }
    return nullptr;
  }

  std::string runtime_version;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  return Enter(base, [&] { Ort::UnownedSessionOptions(options).Add(FusedOpDomain()); });
}

OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                             const OrtLogger* /*logger*/, OrtEpFactory** factories, size_t room,
                             size_t* count) {
  return Enter(base, [&] {
    if (room == 0) Throw("ONNX Runtime left no room for the provider's factory");
    factories[0] = new Factory(base->GetVersionString());
    *count = 1;
  });
}

OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<Factory*>(factory);
  return nullptr;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace fusewell::ort
