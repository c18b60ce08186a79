"""python -m bench.operators [PATTERN]"""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from bench import RESULTS, timing

_ONLY_AVX2 = {
    "FUSEWELL_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    # torch.compile would reuse code for another vector width, and get wrong results.
    "TORCHINDUCTOR_CACHE_DIR": str(RESULTS / "inductor-avx2"),
}
# ONNX Runtime has no switch, and OpenVINO's norms crash under oneDNN's.
_ALWAYS_AVX512 = ("ort_decomposed", "ort_op", "openvino")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time single operators against the peers.")
    parser.add_argument("pattern", nargs="?", default="", help="such as 'softmax/.*/f32/t1'")
    parser.add_argument("--grid", choices=["small", "sample", "full"], default="sample")
    parser.add_argument("--random", type=int, metavar="COUNT", help="cases, instead of a grid")
    parser.add_argument("--seed", type=int, default=0, help="of those")
    parser.add_argument("--avx2", action="store_true", help="keep the contestants from AVX-512")
    parser.add_argument("--only", type=lambda text: text.split(","), help="contestants, by commas")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ.update(_ONLY_AVX2)
    timing.keep_freed_memory()

    # The libraries read the environment as they load.
    from bench.operators import cases, contestants, measure, report

    able = [name for name in contestants.ALL if not (arguments.avx2 and name in _ALWAYS_AVX512)]
    chosen, stem = cases.grid(arguments.grid), "operators"
    if arguments.random:
        able.remove("torch_compile")  # It takes seconds for each new shape.
        chosen, stem = cases.drawn(arguments.random, arguments.seed), "random"
    results = []
    for case in chosen:
        if re.search(arguments.pattern, str(case)):
            results.append(measure.measure(case, arguments.only or able, arguments.rounds))
            print(report.line(results[-1]), flush=True)
    if not results:
        parser.error("no case matches the pattern")
    print(f"\n{report.summary(results)}")
    arguments.results.mkdir(parents=True, exist_ok=True)
    report.write(results, arguments.results / ("avx2" if arguments.avx2 else stem))
    if any(name in contestants.OURS for result in results for name in result.wrong):
        raise SystemExit("Fusewell gave a wrong result")


if __name__ == "__main__":
    main()
