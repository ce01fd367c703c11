//===- CostConstants.h - The numbers that the cost model is fitted by -----===//

#ifndef SPLITK_PLANNING_COSTCONSTANTS_H
#define SPLITK_PLANNING_COSTCONSTANTS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::splitk {

class MmaFamily;

/// A new one holds first guesses. A fit starts from those and stays near them
/// where the timings say little. The planner takes `getBuiltIn`.
class CostConstants {
public:
  /// No constant strays from its guess by more than this factor.
  static constexpr double kMostChange = 16;

  CostConstants();

  /// Those of lib/Planning/CostConstants.txt.
  static const CostConstants &getBuiltIn();

  /// Reads "name = value" between commas or lines, but for lines that start
  /// with '#'. A constant that is absent keeps its guess, and a name that only
  /// another version knows is skipped.
  static llvm::Expected<CostConstants> parse(StringRef text);
  std::string print(StringRef separator) const;

  /// Each constant's name and place, the families' included.
  SmallVector<std::pair<std::string, double *>, 0> getAll();

  /// The values of `family.getConstants()`.
  ArrayRef<double> getOwn(const MmaFamily &family) const;

  // In multiples of the chip table's.
  double memorySpeed = 1;
  double clockSpeed = 1;

  // In microseconds.
  double launch = 0.47;
  double launchPerBlock = 0.0024;
  double lateRelease = 0.28;
  double largeCluster = 0.16;
  double extraWave = 0.77;
  double memoryLatency = 1.3;
  double batchLatency = 1.3;
  double perSender = 0.0011;
  double perScatteredSend = 0.0028;
  double clusterRelease = 0.4;
  double ticket = 1.1;
  double secondKernel = 1;
  double perReducedSlice = 0.0043;
  /// What a launch costs on top when it cannot overlap the one before.
  double noOverlap = 1;
  double multicastStart = 0.3;
  double nextItem = 0.2;
  double routing = 0.7;
  double groupedItem = 0.3;
  double noRoom = 0.5;
  /// The ticket of a kernel with regions or groups.
  double slowTicket = 2;

  // In bytes for each clock of one multiprocessor.
  double tmaRate = 47;
  double sharedTmaRate = 62;
  double multicastRate = 80;
  double copyRate = 130;
  double clusterRate = 7;
  double exchangeRate = 34;
  double storeRate = 28;
  double swappedStoreRate = 70;
  double lastArriverRate = 12;

  // In multiples of the memory's bandwidth.
  double cacheSpeed = 6.5;
  double reduceSpeed = 0.58;

  // In clocks.
  double stagedStep = 170;
  double copyInstruction = 2.2;
  double registerCopy = 2.2;
  double realignedCopy = 14;
  double realignedStep = 100;
  double tmaZeroLine = 5.2;
  double producerCopy = 12;
  double producerBox = 120;
  double foldWait = 100;
  double consumerStep = 200;

  // Pure numbers.
  double fewWarpsPenalty = 0.21;
  double shortLinePenalty = 0.26;
  double narrowLinePenalty = 0.052;
  double regionEarlyPenalty = 0.05;
  double packedLinePenalty = 0.2;
  double idlePenalty = 0.14;
  double earlyPenalty = 0.11;
  double tmaStraddlePenalty = 0.47;
  double copyStraddlePenalty = 4;
  double crowdingPenalty = 0.35;
  double drainSteps = 2.1;
  double decodeInstruction = 1;
  double orderedDecodeInstruction = 1.3;
  double heldStage = 1;
  double decodedLoad = 2;
  double foldInstruction = 3;
  double fewDecodersPenalty = 0.5;
  double narrowSideSteps = 2;
  /// The size of a factor of which the cache keeps about a third.
  double keptMegabytes = 40;
  /// Bounds on the same transfers add up more than bounds on different units.
  double memoryNorm = 4.7;
  double overlapNorm = 6.5;
  double regionNorm = 2;
  double regionOverlapNorm = 3;

private:
  /// In the order of `MmaFamily::getAll`.
  SmallVector<SmallVector<double, 2>, 4> families;
};

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_COSTCONSTANTS_H
