"""Joining the boxes that overlapping tiles found of one defect."""

from collections.abc import Sequence
from itertools import combinations

from pickglass.runtime.geometry import Box
from pickglass.runtime.heads import Detection
from pickglass.runtime.tiling import Tile

SAME_PIECE_IOU = 0.3
# A faint box must not stretch a sure one that it meets at a tile's border.
LEAST_SHARE_TO_JOIN = 0.25


def joined(parts: Sequence[Tile], found: Sequence[Sequence[Detection]]) -> list[Detection]:
    """Boxes from two tiles are one defect if they agree on the cloth that both tiles saw."""
    # What lies wholly in a margin is the next tile's to report.
    found = [[each for each in found[tile] if each.box.within(part.kept).area] for tile, part in enumerate(parts)]
    groups = {(tile, piece): [(tile, piece)] for tile, pieces in enumerate(found) for piece in pieces}
    for first, second in combinations([tile for tile, pieces in enumerate(found) if pieces], 2):
        if not (strip := parts[first].seen.within(parts[second].seen)).area:
            continue
        ours, theirs = ([piece for piece in found[tile] if piece.box.within(strip).area] for tile in (first, second))
        for piece in ours:
            if match := next((other for other in theirs if _agree(piece, other, strip)), None):
                theirs.remove(match)
                if (group := groups[first, piece]) is not groups[second, match]:
                    group += groups[second, match]
                    groups |= dict.fromkeys(group, group)
    return [_whole([piece for _, piece in group]) for key, group in groups.items() if key == group[0]]


def _agree(one: Detection, other: Detection, strip: Box) -> bool:
    if one.label != other.label or min(one.score, other.score) < LEAST_SHARE_TO_JOIN * max(one.score, other.score):
        return False
    ours, theirs = one.box.within(strip), other.box.within(strip)
    shared = ours.within(theirs).area
    return shared >= SAME_PIECE_IOU * (ours.area + theirs.area - shared)


def _whole(pieces: list[Detection]) -> Detection:
    lefts, tops, rights, bottoms = zip(*((box.x, box.y, box.right, box.bottom) for box, _, _ in pieces), strict=True)
    strongest = max(pieces, key=lambda piece: piece.score)
    return strongest._replace(box=Box.between(min(lefts), min(tops), max(rights), max(bottoms)))
