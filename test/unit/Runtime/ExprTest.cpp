//===- ExprTest.cpp - Launch-time arithmetic ------------------------------===//

#include "splitk/Runtime/Expr.h"

#include <gtest/gtest.h>

using namespace splitk;

TEST(Expr, DivisionsRoundAsTheyAreNamed) {
  EXPECT_EQ(compute(Opcode::Div, -7, 2, 0), -3);
  EXPECT_EQ(compute(Opcode::Rem, -7, 2, 0), -1);
  EXPECT_EQ(compute(Opcode::FloorDiv, -7, 2, 0), -4);
  EXPECT_EQ(compute(Opcode::CeilDiv, 7, 2, 0), 4);
  EXPECT_EQ(compute(Opcode::CeilDiv, INT64_MAX, 2, 0), int64_t{1} << 62);
}

TEST(Expr, NothingWraps) {
  EXPECT_EQ(compute(Opcode::Add, INT64_MAX, 2, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Mul, int64_t{1} << 32, int64_t{1} << 32, 0),
            invalidValue);
  EXPECT_EQ(compute(Opcode::Shl, 4, 62, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Rem, 1, 0, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Narrow, int64_t{1} << 32, 32, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Narrow, 0xffffffff, 32, 0), -1);
  EXPECT_EQ(compute(Opcode::Unsigned, -1, 32, 0), 0xffffffff);
  EXPECT_EQ(compute(Opcode::Unsigned, -1, 64, 0), invalidValue);
}

TEST(Expr, OverflowSpreadsExceptFromTheUnchosenSide) {
  EXPECT_EQ(compute(Opcode::Max, invalidValue, 1, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Lt, 1, invalidValue, 0), invalidValue);
  EXPECT_EQ(compute(Opcode::Select, invalidValue, 1, 2), invalidValue);
  EXPECT_EQ(compute(Opcode::Select, 0, invalidValue, 2), 2);
}

TEST(Expr, BuilderFoldsAndShares) {
  std::vector<Step> steps;
  ExprBuilder exprs(steps);
  Expr size = exprs.create(Opcode::Size, 0, 1);
  EXPECT_EQ(exprs.mul(6, 7), 42);
  EXPECT_EQ(exprs.add(0, exprs.mul(1, size)), size);
  EXPECT_EQ(exprs.mul(size, 4), exprs.mul(4, size));
  EXPECT_EQ(steps.size(), 2U);
  EXPECT_FALSE(exprs.mul(INT64_MAX, 2).isLiteral());
}
