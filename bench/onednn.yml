# oneDNN, which has no current CPU wheel. `make bench` installs it into build/onednn.
channels:
  - conda-forge
dependencies:
  - onednn=3.13.*=omp*
