"""Sorts an act-order weight along K, so that each group's codes lie together."""

from collections.abc import Mapping

import torch
from torch import Tensor

# The names of the groups and of the words, and the words' axis of K.
_SCHEMES = [("g_idx", "qweight", 0), ("weight_g_idx", "weight_packed", 1)]


def _permute_codes(words: Tensor, bits: int, order: Tensor) -> Tensor:
    """K is the last axis, and the first code of a word is its lowest."""
    shifts = torch.arange(0, 32, bits, dtype=torch.int32, device=words.device)
    codes = ((words[..., None] >> shifts) & ((1 << bits) - 1)).flatten(1)
    codes[:, : len(order)] = codes[:, order]
    return (codes.unflatten(1, (-1, len(shifts))) << shifts).sum(2, dtype=torch.int32)


def sort_by_group(
    tensors: Mapping[str, Tensor],
) -> tuple[dict[str, Tensor], Tensor] | None:
    """Returns a valid layer's tensors anew, and the old k of each new one.

    There is no result if the layer has nothing to gain.
    """
    for groups_name, words_name, axis in _SCHEMES:
        if groups_name not in tensors:
            continue
        groups, order = tensors[groups_name].sort(stable=True)
        words = tensors[words_name].movedim(axis, 1)
        widths = [x for x in (2, 4, 8) if -(-len(order) * x // 32) == words.size(1)]
        # Several widths fit only a K of a word or less.
        if len(widths) == 1 and not groups.equal(tensors[groups_name]):
            words = _permute_codes(words.view(torch.int32), widths[0], order)
            words = words.movedim(1, axis).contiguous()
            return {**tensors, groups_name: groups, words_name: words}, order
    return None
