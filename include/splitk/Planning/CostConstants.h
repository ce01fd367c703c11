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
  double launch = 0.55;
  double launchPerBlock = 0.0019;
  double lateRelease = 0.2;
  double lateReduction = 0.25;
  double earlyWithoutRoom = 0.05;
  double largeCluster = 0.12;
  double extraWave = 1.1;
  double memoryLatency = 0.81;
  double firstTrip = 0.55;
  double batchLatency = 1.3;
  double perSender = 0.0011;
  double perSentSum = 0.0044;
  double perScatteredSend = 0.0032;
  double clusterRelease = 0.56;
  double ticket = 2.3;
  double secondKernel = 0.94;
  double perReducedSlice = 0.006;
  /// What a launch costs on top when it cannot overlap the one before.
  double noOverlap = 1;
  double perWarp = 0.012;
  double clusterStart = 0.23;
  double fencedStart = 0.3;
  double tmaStart = 0.1;
  double lateCluster = 0.18;
  double perSum = 0.0039;
  double narrowSideStart = 0.18;
  double multicastStart = 0.28;
  double displacement = 0.7;
  double nextItem = 0.18;
  double routing = 0.48;
  double groupedItem = 0.32;
  double noRoom = 0.31;
  /// The ticket of a kernel with regions or groups.
  double slowTicket = 2.6;

  // In bytes for each clock of one multiprocessor.
  double tmaRate = 49;
  double sharedTmaRate = 120;
  double multicastRate = 200;
  double copyRate = 130;
  double clusterRate = 16;
  double exchangeRate = 35;
  double lastArriverRate = 12;

  // In multiples of the memory's bandwidth.
  double cacheSpeed = 3.2;
  double writeSpeed = 1.2;
  double reduceSpeed = 0.99;

  // In clocks.
  double sectorStore = 1;
  double swappedSectorStore = 0.5;
  double partialStore = 1.5;
  double shuffle = 0.02;
  double stagedStep = 150;
  double plainStep = 120;
  double fencedStep = 170;
  double copyInstruction = 1.4;
  double registerCopy = 2.2;
  double realignedCopy = 13;
  double realignedStep = 340;
  double tmaZeroLine = 5.2;
  double producerCopy = 13;
  double producerBox = 170;
  double foldWait = 100;
  double consumerStep = 270;

  // Pure numbers.
  double fewWarpsPenalty = 0.14;
  double shortLinePenalty = 0.21;
  double narrowLinePenalty = 0.032;
  double regionEarlyPenalty = 0.057;
  double packedLinePenalty = 0.16;
  double crowdedTma = 0.5;
  /// The multiprocessors whose requests for a line can merge.
  double mergingGroup = 16;
  double leastUnmerged = 0.1;
  double straddlingUnmerged = 0.24;
  double sectorUnmerged = 0.42;
  double clusterUnmerged = 0.14;
  double neighbourShare = 0.6;
  double rereadShare = 0.1;
  double idlePenalty = 0.17;
  double earlyPenalty = 0.22;
  double tmaEarlyPenalty = 0.1;
  double tmaStraddlePenalty = 0.3;
  double copyStraddlePenalty = 3.9;
  double outputShare = 0.37;
  double sectorPenalty = 0.43;
  double edgeShare = 0.21;
  double coldRegions = 0.47;
  double crowdingPenalty = 0.29;
  double drainSteps = 2.3;
  double decodeInstruction = 1.3;
  double orderedDecodeInstruction = 1.3;
  double columnDecodePenalty = 0.1;
  double heldStage = 0.62;
  double decodedLoad = 1.8;
  double foldInstruction = 2.5;
  double fewDecodersPenalty = 0.53;
  double narrowSideSteps = 2.4;
  /// The size of a factor of which the cache keeps about a third.
  double keptMegabytes = 36;
  /// Bounds on the same transfers add up more than bounds on different units.
  double memoryNorm = 2.2;
  double overlapNorm = 3.2;
  double regionNorm = 1.9;
  double regionOverlapNorm = 4.7;

private:
  /// In the order of `MmaFamily::getAll`.
  SmallVector<SmallVector<double, 2>, 4> families;
};

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_COSTCONSTANTS_H
