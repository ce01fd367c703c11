//===- HostOps.h - What a launch needs besides buffers --------------------===//

#ifndef SPLITK_IR_HOSTOPS_H
#define SPLITK_IR_HOSTOPS_H

#include "splitk/IR/Dialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "splitk/IR/HostOps.h.inc"

#endif // SPLITK_IR_HOSTOPS_H
