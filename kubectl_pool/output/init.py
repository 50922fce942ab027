"""The output of `init`, which is the guessed pools as a rule file with comments."""

import json

from kubectl_pool.model.reports import API_VERSION
from kubectl_pool.model.rules import Pool, RuleSet
from kubectl_pool.text.escaping import is_plain_in_yaml

_PREFACE = """\
# Starter rules, made from the cluster's node labels.
# After each edit, `kubectl pool validate` checks them and `kubectl pool status` shows what they do.
"""


def starter_rules(rules: RuleSet) -> str:
    return _PREFACE + "---\n".join(map(_pool, rules.pools.values()))


def _pool(pool: Pool) -> str:
    [requirement] = pool.nodes.requirements
    if requirement.values:
        selector = f"matchLabels: {{{_quoted(requirement.key)}: {_quoted(requirement.values[0])}}}"
    else:
        selector = f"matchExpressions: [{{key: {_quoted(requirement.key)}, operator: Exists}}]"
    pairs = (pair for matcher in pool.pods for pair in matcher.node_selector.items())
    matchers = "".join(f"    - nodeSelector: {{{_quoted(key)}: {_quoted(value)}}}\n" for key, value in pairs)
    matchers += "".join(f"    - schedulerName: {each.scheduler_name}\n" for each in pool.pods if each.scheduler_name)
    return f"""\
apiVersion: {API_VERSION}
kind: Pool
metadata:
  name: {_quoted(pool.name)}
spec:
  precedence: {pool.precedence}  # the highest wins a node or a pod that several pools match
  nodes:
    labelSelector:
      {selector}
  pods:  # a pod belongs here if any entry matches it
{matchers}    # - namespaces: [team-a, team-a-*]
  # lendTo: []      # the pools that may use these nodes; left out, all may
  # borrowFrom: []  # the pools whose nodes these pods may use; left out, any
  # newNodes: {{labels: {{...}}, taints: [...]}}  # if an autoscaler other than Karpenter grows it from zero
"""


def _quoted(text: str) -> str:
    return text if is_plain_in_yaml(text) else json.dumps(text)
