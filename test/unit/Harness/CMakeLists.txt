add_splitk_unittest(HarnessTests ComparisonTest.cpp TuningFileTest.cpp
  LINK_LIBS SplitKHostBuffer SplitKPlanning)
