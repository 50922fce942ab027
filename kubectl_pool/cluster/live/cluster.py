"""The cluster that the kubeconfig and the flags lead to."""

from kubectl_pool.cluster.connection.api import Api
from kubectl_pool.cluster.connection.kubeconfig import Connection
from kubectl_pool.cluster.live.reading import ApiReader, OnProgress


class LiveCluster(ApiReader):
    """A cluster that is reached through our own connection. It only reads; `Writer` does the writing."""

    def __init__(self, connection: Connection, on_progress: OnProgress = lambda *_: None) -> None:
        self.api = Api(connection)
        super().__init__(self.api, on_progress)
        self.namespace = connection.namespace
        self.description = (
            f'context "{connection.context}" ({self.api.address})' if connection.context else self.api.address
        )
