"""Which of a function's variables need no place in memory.

numba gives one to each that outlives its block, and LLVM must then take every load and store of it apart again.
"""

from collections import Counter
from typing import Any

from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks


def set_once(blocks: dict[int, Any]) -> set[str]:
    """The variables with one assignment, which runs, and is also written, before each of their uses."""
    assigned = Counter(each.target.name for block in blocks.values() for each in block.find_insts(ir.Assign))
    always_run_before = compute_cfg_from_blocks(blocks).dominators()
    set_in: dict[str, int] = {}
    doubtful = {name for name, count in assigned.items() if count > 1}
    for label, block in sorted(blocks.items()):
        earlier = always_run_before.get(label, ())
        for statement in block.body:
            if isinstance(statement, ir.Assign):
                set_in[statement.target.name] = label
            doubtful.update(each.name for each in statement.list_vars() if set_in.get(each.name) not in earlier)
    return set(assigned) - doubtful
