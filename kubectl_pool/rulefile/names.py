"""Checks and parses the names of Kubernetes objects, in rules and on the command line."""

import re

from kubectl_pool.core.errors import InvalidValueError
from kubectl_pool.core.selectors import check_label_value, is_subdomain
from kubectl_pool.model.rules import ObjectName


def check_name(name: str) -> None:
    if not is_subdomain(name):
        raise InvalidValueError(f"\"{name}\" is not a valid name: lower-case letters, digits, '-' and '.'")


def check_document_name(name: str) -> None:
    if not name:
        raise InvalidValueError("must not be empty")
    check_label_value(name)


def check_namespace_glob(glob: str) -> None:
    if not re.fullmatch(r"[-a-z0-9*?\[\]!]+", glob):
        raise InvalidValueError(f'"{glob}" is neither a namespace nor a glob such as ml-*')


def parse_object_name(text: str) -> ObjectName:
    type_name, slash, name = text.partition("/")
    if not (slash and is_subdomain(type_name.lower().rstrip("."))):
        raise InvalidValueError(f'"{text}" is not TYPE/NAME, as in deployment/web')
    check_name(name)
    return ObjectName(type_name, name)


def check_group(group: str) -> None:
    if group and not is_subdomain(group):
        raise InvalidValueError(f'"{group}" is not an API group such as example.com; leave out any version')


def check_kind(kind: str) -> None:
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", kind):
        raise InvalidValueError(f'"{kind}" is not a kind as manifests spell it, such as RayCluster')
