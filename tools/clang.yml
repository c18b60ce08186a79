# The C++ linters, and the compiler of the sanitized builds. `make` installs them into build/clang/.
channels:
  - conda-forge
dependencies:
  - clang-tools=22.*
  - clangxx=22.*
  - compiler-rt=22.*
  - llvm-tools=22.*
