add_splitk_library(SplitKDialect
  Access.cpp
  Arithmetic.cpp
  Attributes.cpp
  Dialect.cpp
  GemmOps.cpp
  HostOps.cpp
  Types.cpp
  Verification.cpp

  LINK_LIBS
  SplitKTarget
  MLIRArithDialect
  MLIRArithUtils
  MLIRMathDialect
  MLIRMemRefDialect
  MLIRTensorDialect)
