//===- CostConstants.cpp - The numbers that the cost model is fitted by ---===//

#include "splitk/Planning/CostConstants.h"

#include "splitk/Mma/Family.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Format.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;

CostConstants::CostConstants() {
  for (const MmaFamily *family : MmaFamily::getAll())
    families.push_back(llvm::map_to_vector<2>(
        family->getConstants(),
        [](const FittedConstant &constant) { return constant.guess; }));
}

const CostConstants &CostConstants::getBuiltIn() {
  static const CostConstants constants = llvm::cantFail(parse(
#include "CostConstants.inc"
      ));
  return constants;
}

SmallVector<std::pair<std::string, double *>, 0> CostConstants::getAll() {
  SmallVector<std::pair<std::string, double *>, 0> all = {
      {"memory_speed", &memorySpeed},
      {"clock_speed", &clockSpeed},
      {"launch", &launch},
      {"launch_per_block", &launchPerBlock},
      {"late_release", &lateRelease},
      {"late_reduction", &lateReduction},
      {"early_without_room", &earlyWithoutRoom},
      {"large_cluster", &largeCluster},
      {"extra_wave", &extraWave},
      {"memory_latency", &memoryLatency},
      {"first_trip", &firstTrip},
      {"batch_latency", &batchLatency},
      {"per_sender", &perSender},
      {"per_sent_sum", &perSentSum},
      {"per_scattered_send", &perScatteredSend},
      {"cluster_release", &clusterRelease},
      {"ticket", &ticket},
      {"second_kernel", &secondKernel},
      {"per_reduced_slice", &perReducedSlice},
      {"no_overlap", &noOverlap},
      {"per_warp", &perWarp},
      {"cluster_start", &clusterStart},
      {"fenced_start", &fencedStart},
      {"tma_start", &tmaStart},
      {"late_cluster", &lateCluster},
      {"per_sum", &perSum},
      {"narrow_side_start", &narrowSideStart},
      {"multicast_start", &multicastStart},
      {"displacement", &displacement},
      {"next_item", &nextItem},
      {"routing", &routing},
      {"grouped_item", &groupedItem},
      {"no_room", &noRoom},
      {"slow_ticket", &slowTicket},
      {"tma_rate", &tmaRate},
      {"shared_tma_rate", &sharedTmaRate},
      {"multicast_rate", &multicastRate},
      {"copy_rate", &copyRate},
      {"cluster_rate", &clusterRate},
      {"exchange_rate", &exchangeRate},
      {"last_arriver_rate", &lastArriverRate},
      {"cache_speed", &cacheSpeed},
      {"write_speed", &writeSpeed},
      {"reduce_speed", &reduceSpeed},
      {"sector_store", &sectorStore},
      {"swapped_sector_store", &swappedSectorStore},
      {"partial_store", &partialStore},
      {"shuffle", &shuffle},
      {"staged_step", &stagedStep},
      {"plain_step", &plainStep},
      {"fenced_step", &fencedStep},
      {"copy_instruction", &copyInstruction},
      {"register_copy", &registerCopy},
      {"realigned_copy", &realignedCopy},
      {"realigned_step", &realignedStep},
      {"tma_zero_line", &tmaZeroLine},
      {"producer_copy", &producerCopy},
      {"producer_box", &producerBox},
      {"fold_wait", &foldWait},
      {"consumer_step", &consumerStep},
      {"few_warps_penalty", &fewWarpsPenalty},
      {"short_line_penalty", &shortLinePenalty},
      {"narrow_line_penalty", &narrowLinePenalty},
      {"region_early_penalty", &regionEarlyPenalty},
      {"packed_line_penalty", &packedLinePenalty},
      {"crowded_tma", &crowdedTma},
      {"merging_group", &mergingGroup},
      {"least_unmerged", &leastUnmerged},
      {"straddling_unmerged", &straddlingUnmerged},
      {"sector_unmerged", &sectorUnmerged},
      {"cluster_unmerged", &clusterUnmerged},
      {"neighbour_share", &neighbourShare},
      {"reread_share", &rereadShare},
      {"idle_penalty", &idlePenalty},
      {"early_penalty", &earlyPenalty},
      {"tma_early_penalty", &tmaEarlyPenalty},
      {"tma_straddle_penalty", &tmaStraddlePenalty},
      {"copy_straddle_penalty", &copyStraddlePenalty},
      {"output_share", &outputShare},
      {"sector_penalty", &sectorPenalty},
      {"edge_share", &edgeShare},
      {"cold_regions", &coldRegions},
      {"crowding_penalty", &crowdingPenalty},
      {"drain_steps", &drainSteps},
      {"decode_instruction", &decodeInstruction},
      {"ordered_decode_instruction", &orderedDecodeInstruction},
      {"column_decode_penalty", &columnDecodePenalty},
      {"held_stage", &heldStage},
      {"decoded_load", &decodedLoad},
      {"fold_instruction", &foldInstruction},
      {"few_decoders_penalty", &fewDecodersPenalty},
      {"narrow_side_steps", &narrowSideSteps},
      {"kept_megabytes", &keptMegabytes},
      {"memory_norm", &memoryNorm},
      {"overlap_norm", &overlapNorm},
      {"region_norm", &regionNorm},
      {"region_overlap_norm", &regionOverlapNorm},
  };
  for (auto [family, values] : llvm::zip_equal(MmaFamily::getAll(), families))
    for (auto [constant, value] :
         llvm::zip_equal(family->getConstants(), values))
      all.emplace_back((family->getName() + "." + constant.name).str(), &value);
  return all;
}

ArrayRef<double> CostConstants::getOwn(const MmaFamily &family) const {
  ArrayRef<const MmaFamily *> all = MmaFamily::getAll();
  return families[llvm::find(all, &family) - all.begin()];
}

llvm::Expected<CostConstants> CostConstants::parse(StringRef text) {
  llvm::StringMap<double> given;
  for (StringRef line : llvm::split(text, '\n')) {
    if (line.trim().empty() || line.starts_with("#"))
      continue;
    for (StringRef field : llvm::split(line, ',')) {
      auto [name, number] = field.split('=');
      double &value = given[name.trim()];
      if (number.trim().getAsDouble(value) || !std::isfinite(value) ||
          value <= 0)
        return llvm::createStringError(
            "expected a name, '=' and a positive number, but got '" +
            field.trim() + "'");
    }
  }
  CostConstants constants;
  for (auto &[name, value] : constants.getAll())
    *value = std::clamp(given.try_emplace(name, *value).first->second,
                        *value / kMostChange, *value * kMostChange);
  return constants;
}

std::string CostConstants::print(StringRef separator) const {
  CostConstants copy = *this;
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::ListSeparator between(separator);
  for (auto &[name, value] : copy.getAll())
    os << between << name << " = " << llvm::format("%.4g", *value);
  return text;
}
