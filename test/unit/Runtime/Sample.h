//===- Sample.h - A manifest that uses every feature ----------------------===//

#ifndef SPLITK_TEST_UNIT_RUNTIME_SAMPLE_H
#define SPLITK_TEST_UNIT_RUNTIME_SAMPLE_H

#include "llvm/ADT/StringRef.h"

/// f(a: ?x64xf16, alpha: f64) -> ?xf32. Kernel "small" takes up to 16 rows, and
/// "large", which needs 1024 bytes of scratch a row, takes the rest.
inline constexpr llvm::StringLiteral sampleManifest = R"({
"version": 2, "chip": "sm_90a", "constants": ["01FF"],
"functions": [{
  "name": "f",
  "steps": [
    ["size", 0, 0],
    ["stride", 0, 0],
    ["address", 0],
    ["scalar", 1],
    ["result", 0],
    ["tickets"],
    ["scratch"],
    ["constant", 0],
    ["lt", "%0", 17],
    ["eq", "%8", 0],
    ["mul", "%0", 1024],
    ["select", "%9", "%10", 0],
    ["rem", "%1", 8],
    ["eq", "%12", 0],
    ["mul", "%1", 2]],
  "variables": [],
  "arguments": [
    {"kind": "buffer", "type": "f16", "sizes": ["%0", 64], "strides": ["%1", 1],
     "offset": 0, "written": false, "optional": false},
    {"kind": "scalar", "type": "f64"}],
  "results": [{"type": "f32", "sizes": ["%0"]}],
  "requirements": [{"condition": "%13", "message": "rows must be 8 apart"}],
  "ticket_bytes": 256,
  "scratch_bytes": "%11",
  "launches": [
    {"guard": "%8", "kernel": "small", "grid": ["%0", 1, 1], "block": [32, 1, 1],
     "cluster": 1, "shared_bytes": 0, "overlap": false,
     "parameters": ["%2", "%3", "%4", "%5", "%7"]},
    {"guard": "%9", "kernel": "large", "grid": [2, "%0", 1], "block": [128, 1, 1],
     "cluster": 2, "shared_bytes": 65536, "overlap": true,
     "parameters": ["%6",
       {"base": "%2", "element_bytes": 2, "sizes": [64, "%0"],
        "stride_bytes": ["%14"], "box": [64, 8], "swizzle_bytes": 128}]}],
  "views": [
    {"type": "f32", "base": "%4", "offset": 0, "sizes": ["%0"], "strides": [1]},
    {"type": "f16", "base": "%2", "offset": 0, "sizes": ["%0", 64],
     "strides": ["%1", 1]}],
  "separations": [{"guard": "%8", "written": 0, "other": 1,
                   "may_coincide": false, "message": "d overlaps a"}]}]})";

#endif // SPLITK_TEST_UNIT_RUNTIME_SAMPLE_H
