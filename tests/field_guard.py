"""Changes how a saved cluster hands out its objects, to find code that reads a field which it did not ask for.

In the product such a field looks absent, so a slip would give a wrong answer and no error.
"""

from copy import deepcopy
from typing import get_args, get_origin, is_typeddict

from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core.fields import METADATA, WHOLE

_list = SavedCluster.list


def keep_objects_whole():
    """From now on, a list gives every field, whatever was asked for."""

    def whole(self, kind, namespace, _fields=None, *selectors):
        return _list(self, kind, namespace, WHOLE, *selectors)

    SavedCluster.list = whole


def forbid_unfetched_fields():
    """From now on, looking for a field that was not asked for raises, whether or not the object has that field."""

    def guarded(self, kind, namespace, fields=METADATA, *selectors):
        listed = _list(self, kind, namespace, fields, *selectors)
        return [_guard(obj, pruned_type(kind, fields), kind.kind) for obj in listed]

    SavedCluster.list = guarded


def _guard(value, shape, path):
    if get_origin(shape) is list:
        return [_guard(item, get_args(shape)[0], path) for item in value]
    if not is_typeddict(shape):
        return value
    asked = shape.__annotations__
    items = {key: _guard(item, asked[key], f"{path}.{key}") for key, item in value.items() if key in asked}
    return _Guarded(items, set(asked), path)


class _Guarded(dict):
    def __init__(self, items, asked, path):
        super().__init__(items)
        self._asked, self._path = asked, path

    def _check(self, key):
        if key not in self._asked and not super().__contains__(key):
            raise AssertionError(f"{self._path}.{key} is read, but was not asked for")

    def __getitem__(self, key):
        self._check(key)
        return super().__getitem__(key)

    def __contains__(self, key):
        self._check(key)
        return super().__contains__(key)

    def get(self, key, default=None):
        self._check(key)
        return super().get(key, default)

    def copy(self):
        return _Guarded(self, self._asked, self._path)

    def __deepcopy__(self, memo):
        return deepcopy(dict(self), memo)
