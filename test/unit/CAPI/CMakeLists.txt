add_splitk_unittest(CAPITests CAPITest.cpp LINK_LIBS splitk)
