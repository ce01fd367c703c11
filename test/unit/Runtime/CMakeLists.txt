add_splitk_unittest(RuntimeTests CallTest.cpp ExprTest.cpp ManifestTest.cpp
  LINK_LIBS SplitKRuntime)
