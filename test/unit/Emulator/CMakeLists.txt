add_splitk_unittest(EmulatorTests
  DeviceTest.cpp
  HopperTest.cpp
  MmaTest.cpp
  SynchronizationTest.cpp
  LINK_LIBS SplitKEmulator)
