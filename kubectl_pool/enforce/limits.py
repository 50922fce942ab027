"""The API server's limits on CEL, and how we keep within them.

What depends on the rules alone is checked when they are compiled. The size of the pod's affinity is checked by the
policy, which leaves out a step that would cost too much. The cost of a `where` is only estimated, for a pod of the size
that `pod_fields.py` and `expressions.py` reckon with, and docs/enforcing.md states.
"""

from kubectl_pool.engine.admission.allowed_nodes import Terms

COST_OF_ONE_EXPRESSION = 800_000
"""The server stops an expression at 1,000,000."""
COST_OF_ALL_EXPRESSIONS = 3_500_000
"""This is for every `where` together. The server allows 10,000,000, for a validation and its message."""
LARGEST_POLICY = 1_000_000
"""In bytes. etcd stores 1.5 MiB."""
LARGEST_FOR_CLIENT_SIDE_APPLY = 250_000
"""kubectl keeps a copy of what it applies in an annotation, which has at most 256 KiB."""

OWN_TERMS, OWN_REQUIREMENTS = 8, 8
"""With any rules that compile, a pod may come with so many required terms, of so many requirements each."""
MOST_TERMS, MOST_REQUIREMENTS = 1_024, 10_000
"""The policies do not look into a pod that has more than this in all."""
MOST_ADDED_TERMS = 64
COST_OF_A_LOOKUP = 15
_MOST_ADDED_BYTES = 1_000_000


def is_affordable(allowed: Terms, names: int, *, mutate: bool) -> bool:
    """Whether a pod of the promised size can be given the terms and the names of nodes, and then be validated."""
    if not allowed:
        return True
    added = len(allowed) * max(names, 1)
    terms, longest = OWN_TERMS * added, max(map(len, allowed))
    requirements = terms * (OWN_REQUIREMENTS + longest + 1)
    comparing = (requirements + COST_OF_A_LOOKUP * terms) * sum(len(term) + 1 for term in allowed)
    size = terms * max(sum(len(str(each.expression())) for each in term) for term in allowed)
    is_small = terms <= MOST_TERMS and requirements <= MOST_REQUIREMENTS and size <= _MOST_ADDED_BYTES
    return not mutate or (len(allowed) <= MOST_ADDED_TERMS and is_small and comparing <= COST_OF_ONE_EXPRESSION)
