# Everything that building and testing needs. `make` installs it into .env/.
name: fusewell
channels:
  - conda-forge
dependencies:
  # GCC 12 keeps the plugins loadable beside Debian 12's libstdc++.
  - gxx=12
  - sysroot_linux-64=2.28
  - cmake=4.*
  - ninja=1.*
  - ccache=4.*
  - mold=2.*
  - patchelf=0.*
  - python=3.12.*
  - pip
  - libabseil=20260526
  - libprotobuf=7.35
  - libonnx=1.22
  - libhwy=1.4
  - xbyak=7.37
  - spdlog=1.17
  - cli11=2.*
  - graphviz=14.*
  - nlohmann_json=3.12
  - onnxruntime-cpp=1.24.*=*cpu
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
