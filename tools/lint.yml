# The C++ linters. `make lint` installs them into build/lint/.
channels:
  - conda-forge
dependencies:
  - clang-tools=22.*
