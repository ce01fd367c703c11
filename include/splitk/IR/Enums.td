//===- Enums.td - The choices that attributes name ------------------------===//

#ifndef SPLITK_IR_ENUMS_TD
#define SPLITK_IR_ENUMS_TD

include "mlir/IR/EnumAttr.td"

let cppNamespace = "::mlir::splitk" in {

// `Slice` indexes partial sums.
def SplitK_Dim : I32Enum<"Dim", "a dimension of a product", [
  I32EnumCase<"Batch", 0, "b">,
  I32EnumCase<"M", 1, "m">,
  I32EnumCase<"N", 2, "n">,
  I32EnumCase<"K", 3, "k">,
  I32EnumCase<"Slice", 4, "slice">]>;

def SplitK_Grouping : I32Enum<"Grouping", "a way to give rows a group", [
  I32EnumCase<"Offsets", 0, "offsets">,
  I32EnumCase<"Indices", 1, "indices">]>;

def SplitK_Fill : I32Enum<"Fill", "a way to fill a stage", [
  I32EnumCase<"Threads", 0, "threads">,
  I32EnumCase<"Tma", 1, "tma">]>;

def SplitK_Slicing : I32Enum<"Slicing", "a rule for cutting K", [
  I32EnumCase<"Balanced", 0, "balanced">,
  I32EnumCase<"Cutlass", 1, "cutlass">,
  I32EnumCase<"StreamK", 2, "stream_k">]>;

def SplitK_Combine : I32Enum<"Combine", "a way to add partial sums", [
  I32EnumCase<"Parallel", 0, "parallel">,
  I32EnumCase<"LastArriver", 1, "last_arriver">,
  I32EnumCase<"Cluster", 2, "cluster">,
  I32EnumCase<"Serial", 3, "serial">]>;

def SplitK_BlockOrder : I32Enum<"BlockOrder", "an order of output tiles", [
  I32EnumCase<"NFirst", 0, "n_first">,
  I32EnumCase<"MFirst", 1, "m_first">]>;

def SplitK_Overlap : I32Enum<"Overlap", "when the next kernel may start", [
  I32EnumCase<"None", 0, "none">,
  I32EnumCase<"Early", 1, "early">,
  I32EnumCase<"Late", 2, "late">]>;

def SplitK_GemmFlags : I32BitEnum<"GemmFlags", "how to multiply", [
  I32BitEnumCaseNone<"None", "none">,
  I32BitEnumCaseBit<"UnsignedA", 0, "unsigned_a">,
  I32BitEnumCaseBit<"UnsignedB", 1, "unsigned_b">,
  I32BitEnumCaseBit<"Saturate", 2, "saturate">,
  I32BitEnumCaseBit<"TF32", 3, "tf32">,
  I32BitEnumCaseBit<"ShuffledB", 4, "shuffled_b">]> {
  let separator = ", ";
}

} // cppNamespace

#endif // SPLITK_IR_ENUMS_TD
