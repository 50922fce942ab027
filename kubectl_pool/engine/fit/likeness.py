"""Tells which pods fit the same nodes, so that a search for one of them need not be repeated for the others."""

import msgspec

from kubectl_pool.core.metadata import labels_of, namespace_of
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import is_terminating, unique_name
from kubectl_pool.core.pods.volumes import volume_claim_names
from kubectl_pool.engine.resources.claims import Claim, MissingClaim, claims_of, is_stored_as_allocated, names_claims
from kubectl_pool.model.snapshot import Snapshot


def likeness(pod: Pod, snapshot: Snapshot) -> bytes:
    """Returns a key that two pods share only if they fit the same nodes, as replicas mostly do."""
    spec = {**pod["spec"], "volumes": [each for each in pod["spec"].get("volumes", ()) if len(each) > 1]}
    nominated = unique_name(pod) if pod.get("status", {}).get("nominatedNodeName") else ""
    claims = list(map(_claim_likeness, claims_of(snapshot, pod))) if names_claims(pod) else []
    return msgspec.json.encode((namespace_of(pod), labels_of(pod), spec, volume_claim_names(pod), claims, nominated))


def _claim_likeness(claim: Claim | MissingClaim) -> object:
    """Two claims of one template can differ: it may have been made anew, and one may have its devices already."""
    if isinstance(claim, MissingClaim):
        return claim
    is_particular = claim.stored and (is_stored_as_allocated(claim) or is_terminating(claim.stored))
    return claim.key if is_particular else (claim.requests, claim.constraints, claim.not_modelled)
